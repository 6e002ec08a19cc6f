import type { Run } from "../kernel/run.ts";
import type { Scope } from "../scope.ts";
import { createConsole } from "./console.ts";
import { createCrypto } from "./crypto.ts";
import { current } from "./current.ts";
import { defineValue, harden, refusePatch } from "./harden.ts";
import type { AgentGlobals } from "./module.ts";
import { createPerformance, createProcess } from "./process.ts";

interface Imports {
  agent: AgentGlobals;
  scope: Scope;
}

/** The globals of which each module instance has its own. */
export const moduleGlobals: Record<string, (imports: Imports) => unknown> = {
  chidori: ({ agent }) => agent.chidori,
  run: ({ agent }) => agent.run,
  defineTool: ({ agent }) => agent.defineTool,
  fetch: ({ agent }) => agent.fetch,
  console: ({ scope }) => createConsole(scope),
  process: ({ scope }) => createProcess(scope),
  performance: ({ scope }) => createPerformance(scope),
  crypto: ({ scope }) => createCrypto(scope),
};

/** A property that comes from `get` until something is assigned to it, on `object` or on an heir. */
export function defineOverridable(object: object, name: string, get: (this: object) => unknown): void {
  Object.defineProperty(object, name, {
    get,
    set(value: unknown) {
      defineValue(this, name, value);
    },
    configurable: true,
  });
}

/** A module instance's `globalThis` in the shared realm. It inherits every global, so it costs next to nothing. */
class Global {
  readonly #imports: Imports;
  #made: Map<string, unknown> | undefined;

  constructor(imports: Imports) {
    this.#imports = imports;
  }

  static {
    for (const [name, make] of Object.entries(moduleGlobals)) {
      defineOverridable(Global.prototype, name, function () {
        // The receiver is something else if the program has wrapped its global object.
        const global = (#imports in this ? this : current?.ambient.global) as Global;
        global.#made ??= new Map();
        if (!global.#made.has(name)) global.#made.set(name, make(global.#imports));
        return global.#made.get(name);
      });
    }
    defineOverridable(Global.prototype, "globalThis", function () {
      return this;
    });
    Reflect.deleteProperty(Global.prototype, "constructor");
  }
}

const NO_MASK = Object.create(null);

/**
 * Sloppy functions and indirect `eval` reach the real global object. It is frozen, and takes whatever else is read or
 * assigned on it to the `globalThis` of the current run's first module.
 */
function sealRealGlobal(): void {
  const target = (): object => current?.ambient.global ?? Object.prototype;
  const view = new Proxy(Object.create(null), {
    has: (_, key) => key in target(),
    get: (_, key) => Reflect.get(target(), key),
    set: (_, key, value) => Reflect.set(target(), key, value),
    defineProperty: () => false,
    setPrototypeOf: () => false,
    preventExtensions: () => false,
    getPrototypeOf: () => Object.prototype,
  });
  Object.freeze(Object.setPrototypeOf(globalThis, view));
}

/** Hides the first module's globals, which show through the real global object, from the free names of a later one. */
function maskOver(first: object, global: object): object {
  return new Proxy(Object.create(null), {
    has: (_, key) => Object.hasOwn(first, key),
    get: () => undefined,
    set: (_, key, value) => Reflect.set(global, key, value),
  });
}

/** Completes and freezes the shared realm's globals. The result makes those of one module instance. */
export function scopeGlobals(
  intrinsics: Record<string, unknown>,
  functions: Record<string, unknown>,
  lazy: Record<string, () => unknown>,
): (run: Run, imports: Imports) => { global: object; mask: object } {
  for (const [name, value] of Object.entries(intrinsics)) {
    Object.defineProperty(Global.prototype, name, {
      get: () => value,
      set: (replacement: unknown) => Object.is(replacement, value) || refusePatch(name),
    });
  }
  const getters = { ...lazy };
  for (const [name, value] of Object.entries(harden(functions))) getters[name] = () => value;
  for (const [name, get] of Object.entries(getters)) {
    defineOverridable(Global.prototype, name, get);
    Object.defineProperty(globalThis, name, harden({ get }));
  }
  harden([Global, NO_MASK]);
  sealRealGlobal();
  return ({ ambient }, imports) => {
    const global = new Global(imports);
    const mask = ambient.global ? maskOver(ambient.global, global) : NO_MASK;
    ambient.global ??= global;
    return { global, mask };
  };
}
