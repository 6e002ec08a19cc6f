import type { Scope } from "../scope.ts";
import type { MemoryApi, MemoryOptions } from "../types/memory.ts";

export function memoryApi(scope: Scope): MemoryApi {
  const call = <T>(action: string, args: object, options: MemoryOptions | undefined): Promise<T> =>
    scope.call("memory", { action, ...args, namespace: options?.namespace ?? "default" });
  return {
    memory: {
      set: (key, value, options) => call("set", { key, value: value ?? null }, options),
      get: (key, options) => call("get", { key }, options),
      delete: (key, options) => call("delete", { key }, options),
      list: (filter, options) => call("list", { prefix: filter?.prefix }, options ?? filter),
      clear: (options) => call("clear", {}, options),
    },
    appData: {
      write: (sql, params = []) => scope.call("app_data", { action: "write", sql, params }),
      query: (sql, params = []) => scope.call("app_data", { action: "query", sql, params }),
    },
  };
}
