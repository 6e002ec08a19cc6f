// What a model call costs, and the most that it could. A model with no known price costs `undefined`, never 0.
import type { ModelRequest, Reply } from "../../protocol/models.ts";
import type { Settings } from "../../protocol/settings.ts";
import { NO_TOKENS, type Request } from "./client.ts";
import { type Route, withoutAlias } from "./endpoints.ts";

type Tokens = Pick<Reply, "inputTokens" | "outputTokens" | "cacheCreationTokens" | "cacheReadTokens">;

/** In US dollars. */
export type Tariff = (tokens: Tokens) => number | undefined;

/** What a provider adds to a request by itself: role markers, and its instructions on tools and schemas. */
const OVERHEAD_TOKENS = { request: 32, message: 8, toolsOrSchema: 1024 };

/** Dollars for one token of each kind. */
type Rates = Tokens;

const atRates = (rates: Rates, tokens: Tokens): number =>
  tokens.inputTokens * rates.inputTokens +
  tokens.outputTokens * rates.outputTokens +
  tokens.cacheCreationTokens * rates.cacheCreationTokens +
  tokens.cacheReadTokens * rates.cacheReadTokens;

const inputOf = (tokens: Tokens): number => tokens.inputTokens + tokens.cacheReadTokens + tokens.cacheCreationTokens;

/** Emptied each minute, as some prices depend on the date or the hour. */
const lookedUp = { minute: 0, tariffs: new Map<string, Promise<Tariff>>() };

/** The run's own price for the longest prefix of the model's name, else the one in the bundled catalogue. */
export async function tariffFor(request: ModelRequest, route: Route | undefined, settings: Settings): Promise<Tariff> {
  const model = route?.model ?? withoutAlias(request.model);
  const [own] = Object.entries(settings.pricing ?? {})
    .filter(([prefix]) => request.model.startsWith(prefix) || model.startsWith(prefix))
    .sort(([a], [b]) => b.length - a.length);
  if (own) {
    const { input_per_mtok, output_per_mtok, cache_read_multiplier = 0.5, cache_write_multiplier = 1 } = own[1];
    const rates = {
      inputTokens: input_per_mtok / 1e6,
      outputTokens: output_per_mtok / 1e6,
      cacheCreationTokens: (input_per_mtok * cache_write_multiplier) / 1e6,
      cacheReadTokens: (input_per_mtok * cache_read_multiplier) / 1e6,
    };
    return (tokens) => atRates(rates, tokens);
  }

  // Where marks of both lifetimes were sent, all that was written is counted at the higher rate.
  const writesForAnHour = [request.cache, request.headMark, ...request.messages.map(({ mark }) => mark)].includes("1h");
  const url = route?.endpoint.url.href;
  const minute = Math.floor(Date.now() / 60_000);
  if (minute !== lookedUp.minute) Object.assign(lookedUp, { minute, tariffs: new Map() });
  const key = `${writesForAnHour} ${url} ${model}`;
  const tariff = lookedUp.tariffs.get(key) ?? catalogueTariff(model, url, writesForAnHour);
  lookedUp.tariffs.set(key, tariff);
  return tariff;
}

async function catalogueTariff(model: string, url: string | undefined, writesForAnHour: boolean): Promise<Tariff> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const lookUp = (tokens: Tokens) => {
    const usage = {
      input_tokens: inputOf(tokens),
      output_tokens: tokens.outputTokens,
      cache_read_tokens: tokens.cacheReadTokens,
      cache_write_tokens: tokens.cacheCreationTokens,
      ...(writesForAnHour && { cache_write_1h_tokens: tokens.cacheCreationTokens }),
    };
    try {
      // A gateway that the catalogue does not know is taken to charge what the model's maker does.
      return (url ? calcPrice(usage, model, { providerApiUrl: url }) : null) ?? calcPrice(usage, model);
    } catch {
      // The catalogue throws on counts that it cannot price, and the reply has been paid for all the same.
      return null;
    }
  };
  const base = lookUp(NO_TOKENS);
  if (!base) return () => undefined;

  // A look-up costs about as much as sending the request. Below the first tier, four of them price every call.
  const rateOf = (kind: keyof Tokens) => (lookUp({ ...NO_TOKENS, [kind]: 1 })?.total_price ?? NaN) - base.total_price;
  const kinds = Object.keys(NO_TOKENS) as (keyof Tokens)[];
  const rates = Object.fromEntries(kinds.map((kind) => [kind, rateOf(kind)])) as Rates;
  const tiers = Object.values(base.model_price).flatMap((price) => (typeof price === "object" ? price.tiers : []));
  const flatBelow = Object.values(rates).some(Number.isNaN) ? 0 : Math.min(...tiers.map((tier) => tier.start));
  return (tokens) =>
    inputOf(tokens) < flatBelow ? base.total_price + atRates(rates, tokens) : lookUp(tokens)?.total_price;
}

/** No token is shorter than a byte, and at worst the whole input is written to the provider's cache. */
export function upperBound(request: Request, tariff: Tariff): { tokens: number; usd: number | undefined } {
  const { system, tools, messages, schema, maxTokens } = request;
  const input =
    Buffer.byteLength(JSON.stringify([system, tools, messages, schema])) +
    OVERHEAD_TOKENS.request +
    OVERHEAD_TOKENS.message * messages.length +
    (tools.length > 0 || schema ? OVERHEAD_TOKENS.toolsOrSchema : 0);
  const output = { ...NO_TOKENS, outputTokens: maxTokens };
  const plain = tariff({ ...output, inputTokens: input });
  const cached = tariff({ ...output, cacheCreationTokens: input });
  return { tokens: input + maxTokens, usd: plain === undefined ? undefined : Math.max(plain, cached ?? 0) };
}
