// A realm is a set of built-ins. Nearly all modules share one that is frozen, and get a `globalThis` that only looks
// like a global object. A module that changes built-ins gets a realm to itself.
import type { PinnedModule } from "../../protocol/program.ts";
import type { Host } from "../kernel/link.ts";
import type { Run } from "../kernel/run.ts";
import type { ModuleImports, ModuleInstance } from "../scope.ts";
import { enter } from "./current.ts";
import { defineOverridable, moduleGlobals, scopeGlobals } from "./globals.ts";
import { harden, hardenIntrinsics } from "./harden.ts";
import { tameIntrinsics } from "./intrinsics.ts";
import { evaluate, lazyGlobals } from "./lazy.ts";
import { inOwnMicrotask, instantiateModule } from "./module.ts";
import { ModuleScope, type Place } from "./module-scope.ts";
import { timerGlobals } from "./timers.ts";

export interface Realm {
  instantiate(module: PinnedModule, place: Place): Promise<ModuleInstance>;
}

type Body = (imports: ModuleImports) => Promise<Record<string, unknown> | undefined>;

/** `head` and `tail` surround an expression of type `Body`. All before the code is one line: see `WRAPPER_LINES`. */
function compile<T>(host: Host, address: string, head = "", tail = ""): T {
  const body = `(async function(__chidori){"use strict";\n${host.bundleCode(address)}\n})`;
  return evaluate(`${head}${body}${tail}\n//# sourceURL=bundle:${address}`) as T;
}

export function sharedRealm(host: Host): Realm & { needsOwnRealm(address: string): boolean } {
  const intrinsics = tameIntrinsics();
  const lazy = lazyGlobals(host, intrinsics, harden);
  hardenIntrinsics(intrinsics.globals);
  const globalsFor = scopeGlobals(intrinsics.globals, timerGlobals, lazy);

  // `with` makes a free name a slow lookup, so the standard ones are bound as parameters inside it.
  const { eval: _, ...bound } = intrinsics.globals;
  const head = `(function(){with(arguments[1])with(arguments[0])return function(globalThis,${Object.keys(bound)}){return`;
  const boundValues = Object.values(bound);
  type Factory = (global: object, mask: object) => (global: object, ...bound: unknown[]) => Body;
  const factories = new Map<string, Factory>();

  return {
    needsOwnRealm: (address) => !factories.has(address) && host.patchesBuiltins(address),
    instantiate: inOwnMicrotask(({ bundle, path }, place) => {
      const factory = factories.get(bundle) ?? compile<Factory>(host, bundle, head, "}})");
      factories.set(bundle, factory);
      const scope = new ModuleScope(host, place);
      return instantiateModule(scope, path, (imports) => {
        const { global, mask } = globalsFor(place.run, imports);
        return factory(global, mask)(global, ...boundValues)(imports);
      });
    }),
  };
}

/** Called once, in a new context. */
export function ownRealm(host: Host, run: Run): Realm {
  enter(run);
  const lazy = lazyGlobals(host, tameIntrinsics(), () => {});
  Object.assign(globalThis, timerGlobals);
  for (const [name, get] of Object.entries(lazy)) defineOverridable(globalThis, name, get);
  return {
    instantiate: inOwnMicrotask(({ bundle, path }, place) =>
      instantiateModule(new ModuleScope(host, place), path, (imports) => {
        for (const [name, make] of Object.entries(moduleGlobals)) {
          Reflect.set(globalThis, name, make(imports));
        }
        return compile<Body>(host, bundle)(imports);
      }),
    ),
  };
}
