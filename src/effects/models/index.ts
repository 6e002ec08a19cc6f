// The `prompt` effect: one model turn. The tool loop and everything else between turns is the guest's.
import { messageOf } from "../../errors.ts";
import type { Result, Usage } from "../../protocol/journal.ts";
import { DEFAULT_MAX_TOKENS, type PromptPayload, type Reply, textOf, toolUsesIn } from "../../protocol/models.ts";
import type { EffectContext, EffectGroup } from "../context.ts";
import type { Effect, EffectHost } from "../effect.ts";
import { registryOf } from "../tools/registry.ts";
import { NO_TOKENS, type Request } from "./client.ts";
import { type Endpoint, noProviderFor, routeFor } from "./endpoints.ts";
import { checkPayload } from "./payload.ts";
import { tariffFor, upperBound } from "./pricing.ts";
import { PromptStream } from "./prompt-stream.ts";
import type { Provider } from "./provider.ts";
import { cachePath, readCached, writeCached } from "./reply-cache.ts";
import { validatorFor } from "./structured.ts";
import { testProvider } from "./test-provider.ts";
import { judge } from "./verdict.ts";

export function modelEffects(context: EffectContext): EffectGroup {
  const { env } = context;
  const { registry, duties } = registryOf(context);
  const canned = testProvider(env);
  const providers = new Map<string, Promise<Provider>>();

  function providerAt(endpoint: Endpoint): Promise<Provider> {
    // The saved OpenRouter key can change while a daemon runs.
    const id = `${endpoint.id} ${endpoint.key}`;
    const provider =
      providers.get(id) ?? import("./provider.ts").then(({ Provider }) => new Provider(endpoint, context));
    providers.set(id, provider);
    return provider;
  }

  /** A reply from the local cache has no usage. */
  async function obtain(request: Request, path: string | undefined, host: EffectHost, stream: PromptStream) {
    const { model } = request;
    const route = canned ? undefined : routeFor(model, env);
    const cached = path === undefined ? undefined : await readCached(path);
    if (cached && !(cached.isCanned && route)) return { completion: { ...cached.reply, ...NO_TOKENS } };

    const tariff = () => tariffFor(request, route, host.settings);
    const reserve = () => host.reserve(async () => ({ ...upperBound(request, await tariff()), model }));
    if (canned) {
      await reserve();
      return { completion: canned(request), usage: { model, inputTokens: 0, outputTokens: 0, costUsd: 0 } };
    }
    if (!route) throw noProviderFor(model);
    const provider = await providerAt(route.endpoint);
    // The catalogue of prices loads while the model thinks.
    const [completion, price] = await Promise.all([
      provider.complete({ ...request, model: route.model }, host, stream, reserve),
      tariff(),
    ]);
    const costUsd = completion.unmetered ? undefined : price(completion);
    return { completion, usage: usageOf(model, completion, costUsd) };
  }

  async function perform(payload: PromptPayload, host: EffectHost, stream: PromptStream): Promise<Result> {
    const { tools, schema, maxTokens = DEFAULT_MAX_TOKENS } = payload.request;
    const specs = await registry.describe(tools, payload.toolFiles, host.settings);
    const request: Request = { ...payload.request, tools: specs, maxTokens };
    const validate = payload.validate && schema ? await validatorFor(schema) : undefined;
    const path = env.CHIDORI_PROMPT_CACHE_DIR ? cachePath(env.CHIDORI_PROMPT_CACHE_DIR, request) : undefined;

    const { completion, usage } = await obtain(request, path, host, stream);
    stream.open();
    stream.complete(textOf(completion.blocks));
    const verdict = judge(completion, payload);
    if ("error" in verdict) return { error: verdict.error, usage };
    const { reply, warning } = verdict;
    if (warning) host.warn(warning);

    const isFinal = toolUsesIn(reply.blocks).length === 0;
    const issues = (isFinal && validate?.(textOf(reply.blocks))) || [];
    if (issues.length > 0) return { value: { ...reply, issues }, usage };
    if (path && usage && !warning) {
      await writeCached(path, { reply, isCanned: canned !== undefined }).catch((error) =>
        host.warn(`Cannot write to CHIDORI_PROMPT_CACHE_DIR: ${messageOf(error)}`),
      );
    }
    return { value: isFinal && !payload.detailed ? textOf(reply.blocks) : reply, usage };
  }

  const prompt: Effect = async (call, host) => {
    const payload = checkPayload(call.payload);
    const stream = new PromptStream(host, payload.request.model, payload.type);
    try {
      const result = await perform(payload, host, stream);
      stream.close(result.error ?? null);
      return result;
    } catch (error) {
      stream.close(messageOf(error));
      throw error;
    }
  };

  return {
    effects: { prompt },
    ...duties,
    async close() {
      await Promise.allSettled([...providers.values()].map(async (provider) => (await provider).close()));
      await duties?.close?.();
    },
  };
}

function usageOf(model: string, reply: Reply, costUsd: number | undefined): Usage {
  const { inputTokens, outputTokens, cacheCreationTokens, cacheReadTokens } = reply;
  return {
    model,
    inputTokens,
    outputTokens,
    ...(cacheCreationTokens > 0 && { cacheCreationTokens }),
    ...(cacheReadTokens > 0 && { cacheReadTokens }),
    // Rounding drops the digits that binary fractions add, which every record would store.
    ...(costUsd !== undefined && { costUsd: Number(costUsd.toPrecision(12)) }),
  };
}
