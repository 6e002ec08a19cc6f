// What a model call costs, and the most that it could. A model with no known price costs `undefined`, never 0.
import type { ModelRequest, Reply } from "../../protocol/models.ts";
import type { Settings } from "../../protocol/settings.ts";
import type { Request } from "./client.ts";
import { type Route, withoutAlias } from "./endpoints.ts";

type Tokens = Pick<Reply, "inputTokens" | "outputTokens" | "cacheCreationTokens" | "cacheReadTokens">;

/** In US dollars. */
export type Tariff = (tokens: Tokens) => number | undefined;

/** What a provider adds to a request by itself: role markers, and its instructions on tools and schemas. */
const OVERHEAD_TOKENS = { request: 32, message: 8, toolsOrSchema: 1024 };

let catalogue: Promise<typeof import("@pydantic/genai-prices")> | undefined;

/** The run's own price for the longest prefix of the model's name, else the one in the bundled catalogue. */
export async function tariffFor(request: ModelRequest, route: Route | undefined, settings: Settings): Promise<Tariff> {
  const model = route?.model ?? withoutAlias(request.model);
  const [own] = Object.entries(settings.pricing ?? {})
    .filter(([prefix]) => request.model.startsWith(prefix) || model.startsWith(prefix))
    .sort(([a], [b]) => b.length - a.length);
  if (own) {
    const { input_per_mtok, output_per_mtok, cache_read_multiplier = 0.5, cache_write_multiplier = 1 } = own[1];
    return ({ inputTokens, outputTokens, cacheReadTokens, cacheCreationTokens }) => {
      const input =
        inputTokens + cacheReadTokens * cache_read_multiplier + cacheCreationTokens * cache_write_multiplier;
      return (input * input_per_mtok + outputTokens * output_per_mtok) / 1e6;
    };
  }

  catalogue ??= import("@pydantic/genai-prices");
  const { calcPrice } = await catalogue;
  // Where marks of both lifetimes were sent, all that was written is counted at the higher rate.
  const writesForAnHour = [request.cache, request.headMark, ...request.messages.map(({ mark }) => mark)].includes("1h");
  return ({ inputTokens, outputTokens, cacheReadTokens, cacheCreationTokens }) => {
    const usage = {
      input_tokens: inputTokens + cacheReadTokens + cacheCreationTokens,
      output_tokens: outputTokens,
      cache_read_tokens: cacheReadTokens,
      cache_write_tokens: cacheCreationTokens,
      ...(writesForAnHour && { cache_write_1h_tokens: cacheCreationTokens }),
    };
    try {
      const listed = route && calcPrice(usage, model, { providerApiUrl: route.endpoint.url.href });
      // A gateway that the catalogue does not know is taken to charge what the model's maker does.
      return (listed ?? calcPrice(usage, model))?.total_price;
    } catch {
      // The catalogue throws on some counts that it cannot price, and the reply has been paid for all the same.
      return undefined;
    }
  };
}

/** No token is shorter than a byte, and at worst the whole input is written to the provider's cache. */
export function upperBound(request: Request, tariff: Tariff): { tokens: number; usd: number | undefined } {
  const { system, tools, messages, schema, maxTokens } = request;
  const input =
    Buffer.byteLength(JSON.stringify([system, tools, messages, schema])) +
    OVERHEAD_TOKENS.request +
    OVERHEAD_TOKENS.message * messages.length +
    (tools.length > 0 || schema ? OVERHEAD_TOKENS.toolsOrSchema : 0);
  const output = { inputTokens: 0, cacheCreationTokens: 0, cacheReadTokens: 0, outputTokens: maxTokens };
  const plain = tariff({ ...output, inputTokens: input });
  const cached = tariff({ ...output, cacheCreationTokens: input });
  return { tokens: input + maxTokens, usd: plain === undefined ? undefined : Math.max(plain, cached ?? 0) };
}
