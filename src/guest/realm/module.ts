import type { Json } from "../../protocol/json.ts";
import { createAgentApi } from "../api/chidori.ts";
import { validateInput } from "../kernel/input-schema.ts";
import { copy } from "../kernel/values.ts";
import type { ModuleImports, ModuleInstance, Scope } from "../scope.ts";
import type { RunOptions } from "../types/basics.ts";

type Handler = (input: unknown, chidori: unknown) => unknown;

/** What a module's `chidori:agent` exports, and `fetch`: the globals that are made for every module. */
export type AgentGlobals = ModuleImports["agent"] & { fetch: unknown };

/**
 * V8 lets a realm compile code (`eval`, a lazy global) only in a microtask of that realm. So whatever another realm
 * calls goes through here. It does so always, since a run may move between realms and its microtasks must line up.
 */
export function inOwnMicrotask<Args extends unknown[], T>(fn: (...args: Args) => T | Promise<T>) {
  return (...args: Args): Promise<T> => Promise.resolve().then(() => fn(...args));
}

/** Evaluates a bundle by means of `evaluate`, and finds its handler. */
export async function instantiateModule(
  scope: Scope,
  path: string,
  evaluate: (imports: ModuleImports & { agent: AgentGlobals }) => Promise<Record<string, unknown> | undefined>,
): Promise<ModuleInstance> {
  let handler: unknown;
  let schema: unknown;
  // The last call stands, since the entry is evaluated after any agent file that it imports.
  const run = (given: Handler, options?: RunOptions): void => {
    if (typeof given !== "function") throw new TypeError("run() takes the agent's handler function");
    handler = given;
    schema = options?.inputSchema;
  };
  const { chidori, defineTool, fetch } = createAgentApi(scope);
  const exports = (await evaluate({ agent: { chidori, run, defineTool, fetch }, scope })) ?? {};
  const toolRun = typeof exports.run === "function" && inOwnMicrotask(exports.run as Handler);
  return {
    exports: toolRun ? { ...exports, run: toolRun } : exports,
    chidori,
    run: inOwnMicrotask(async (given: Json) => {
      handler ??= exports.agent;
      if (typeof handler !== "function") {
        throw new Error(`${path} did not call run(...) and exports no function named agent`);
      }
      const input = given instanceof Object ? given : copy(given);
      const hasSchema = schema !== undefined && schema !== null;
      return await (handler as Handler)(hasSchema ? await validateInput(schema, input) : input, chidori);
    }),
  };
}
