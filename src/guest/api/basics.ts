import { copy } from "../kernel/values.ts";
import type { Scope } from "../scope.ts";
import type { BasicsApi } from "../types/basics.ts";
import { createUtil } from "./util.ts";

const nothing = (): null => null;

/** What a promise went on to do would happen live and not on replay, so an async function is not even started. */
function computeStep(name: string, fn: () => unknown): unknown {
  const isAsync = Reflect.get(fn, Symbol.toStringTag) === "AsyncFunction";
  const result = isAsync ? undefined : fn();
  if (!isAsync && typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") return result;
  if (result instanceof Promise) result.catch(nothing);
  throw new Error(
    `chidori.step("${name}") must return synchronously: waiting, as for a host call, is not allowed inside chidori.step`,
  );
}

export function basicsApi(scope: Scope): BasicsApi {
  return {
    step(name, fn) {
      if (typeof name !== "string" || typeof fn !== "function") {
        return Promise.reject(new TypeError("chidori.step takes a name and a function"));
      }
      return scope.local("step", { name }, () => computeStep(name, fn));
    },
    log: (message, fields) => scope.local("log", { message, fields }, nothing),
    mark: (label, data) => scope.local("mark", { label, data }, nothing),
    async callAgent<In, Out>(path: string, given?: In): Promise<Out> {
      if (typeof path !== "string" || path === "") throw new TypeError("chidori.callAgent takes the path of a module");
      const input = copy(given === undefined ? {} : given);
      return await scope.enclose<Out>("call_agent", { path, input }, async (load) => {
        const module = await load(`root:${path}`);
        return module.run(input);
      });
    },
    continueAsNew: (input = {}) => scope.continueAsNew(input),
    util: createUtil(),
  };
}
