import type { Host } from "../kernel/link.ts";
import { outsideRun } from "./current.ts";
import type { Intrinsics } from "./intrinsics.ts";

/** The names that each file of src/guest/lazy exports. The build fills it in. */
declare const LAZY_FILES: Record<string, string[]>;

/** A built file, evaluated: its exports, and everything else that it declares. */
export interface BuiltFile<Exports = Record<string, unknown>> {
  exports: Exports;
  declared: unknown[];
}

// biome-ignore lint/security/noGlobalEval: evaluating code is what a realm is for
export const evaluate: (source: string) => unknown = eval;

/** A getter for each global that is made when first read. `seal` gets everything that was made for it. */
export function lazyGlobals(host: Host, { deferred }: Intrinsics, seal: (made: unknown) => void) {
  function once<T>(make: () => T): () => T | undefined {
    let made: T | undefined;
    let making = false;
    return () => {
      // A library may look for the global that it is about to provide.
      if (made || making) return made;
      making = true;
      try {
        const fresh = outsideRun(make);
        seal(fresh);
        made = fresh;
      } finally {
        making = false;
      }
      return made;
    };
  }
  const getters: Record<string, () => unknown> = {};
  for (const [name, prepare] of Object.entries(deferred)) {
    const namespace = once(prepare);
    getters[name] = () => namespace()?.value;
  }
  for (const [file, names] of Object.entries(LAZY_FILES)) {
    const built = once(() => evaluate(host.lazyCode(file)) as BuiltFile);
    for (const name of names) getters[name] = () => built()?.exports[name];
  }
  return getters;
}
