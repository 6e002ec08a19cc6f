// Every effect by its journal function. A group's code loads on its first call, and nothing leaves it unscrubbed.
import { messageOf } from "../errors.ts";
import type { Result } from "../protocol/journal.ts";
import type { EffectContext, EffectGroup } from "./context.ts";
import type { Effect, EffectHost, Effects, PromptEvent } from "./effect.ts";
import type { Secrets } from "./secrets.ts";

const GROUPS: Record<string, (context: EffectContext) => Promise<EffectGroup>> = {
  app_data: async () => (await import("./app-data.ts")).appDataEffects(),
  http: async (context) => (await import("./http/index.ts")).httpEffects(context),
  prompt: async (context) => (await import("./models/index.ts")).modelEffects(context),
  tool: async (context) => (await import("./tools/index.ts")).toolEffects(context),
  template: async () => (await import("./template/index.ts")).templateEffects(),
  workspace: async () => (await import("./workspace/index.ts")).workspaceEffects(),
};

export function createEffects({ env, secrets, warn }: EffectContext): Effects {
  const context: EffectContext = { env, secrets, warn: (text) => warn(secrets.redact(text)) };
  const loading = new Map<string, Promise<EffectGroup>>();
  const loaded = new Map<string, EffectGroup>();

  const onDemand = (fn: string, load: (context: EffectContext) => Promise<EffectGroup>): Effect => {
    const perform: Effect = (call, host) => {
      const effect = loaded.get(fn)?.effects[fn];
      if (effect) return effect(call, host);
      const group = loading.get(fn) ?? load(context);
      loading.set(fn, group);
      return group.then(
        (ready) => {
          loaded.set(fn, ready);
          return (ready.effects[fn] as Effect)(call, host);
        },
        (error) => {
          loading.delete(fn);
          throw error;
        },
      );
    };
    const scrubbed = scrubbing(perform, secrets);
    return (call, host) => (secrets.isEmpty ? perform : scrubbed)(call, host);
  };
  const effects = new Map(Object.entries(GROUPS).map(([fn, load]) => [fn, onDemand(fn, load)]));

  return {
    get: (fn) => effects.get(fn),
    parts: () => [...loaded.values()].flatMap((group) => group.parts?.() ?? []),
    async close() {
      await Promise.allSettled([...loading.values()].map(async (group) => (await group).close?.()));
    },
  };
}

const scrubbing =
  (effect: Effect, secrets: Secrets): Effect =>
  async (call, host) => {
    try {
      const result: Result = { ...(await effect(call, scrubbingHost(host, secrets))) };
      if (result.value !== undefined) result.value = secrets.redactJson(result.value);
      if (result.error !== undefined) result.error = secrets.redact(result.error);
      return result;
    } catch (error) {
      const message = secrets.redact(messageOf(error));
      throw message === messageOf(error) ? error : new Error(message);
    }
  };

function scrubbingHost(host: EffectHost, secrets: Secrets): EffectHost {
  const outlets: Partial<EffectHost> = {
    warn: (text) => host.warn(secrets.redact(text)),
    emit: (event) => host.emit(secrets.redactJson(event) as PromptEvent),
  };
  return new Proxy(host, {
    get(_, key: keyof EffectHost) {
      const member = outlets[key] ?? host[key];
      return typeof member === "function" ? member.bind(host) : member;
    },
  });
}
