import { current } from "./current.ts";
import { harden } from "./harden.ts";

/** Enough for the program's own frames to be found among the runtime's. */
const CAPTURED_FRAMES = 25;
/** The lines that a bundle's code is wrapped in, above its first. */
export const WRAPPER_LINES = 1;

const isProgramFrame = (site: NodeJS.CallSite): boolean => !!site.getScriptNameOrSourceURL()?.startsWith("bundle:");

function describeFrame(site: NodeJS.CallSite): string {
  const position = `${site.getScriptNameOrSourceURL()}:${Number(site.getLineNumber()) - WRAPPER_LINES}:${site.getColumnNumber()}`;
  // V8 calls every anonymous function in evaluated code "eval".
  const name = site.getFunctionName() === "eval" ? null : site.getFunctionName();
  return `\n    at ${site.isAsync() ? "async " : ""}${name ? `${name} (${position})` : position}`;
}

/**
 * Gives a stand-in for `Error` whose `stackTraceLimit` and `prepareStackTrace` belong to the run. Stacks hold only
 * the program's frames: the runtime's differ between versions, and a program may put a stack in a call's arguments.
 */
export function tameErrors(NativeError: ErrorConstructor): unknown {
  const { toString: headOf } = NativeError.prototype;
  function RunError(...args: unknown[]): unknown {
    return Reflect.construct(NativeError, args, new.target && new.target !== RunError ? new.target : NativeError);
  }
  const { stackTraceLimit: _, ...statics } = Object.getOwnPropertyDescriptors(NativeError);
  Object.defineProperties(RunError, statics);
  for (const key of ["stackTraceLimit", "prepareStackTrace"] as const) {
    Object.defineProperty(RunError, key, {
      get: () => current?.ambient[key],
      set(value: unknown) {
        if (current) current.ambient[key] = value;
      },
    });
  }
  NativeError.prototype.constructor = RunError;
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    const type: unknown = Reflect.get(globalThis, name);
    if (typeof type === "function" && Object.getPrototypeOf(type) === NativeError)
      Object.setPrototypeOf(type, RunError);
  }

  NativeError.stackTraceLimit = CAPTURED_FRAMES;
  NativeError.prepareStackTrace = (error, allSites) => {
    const { stackTraceLimit, prepareStackTrace } = current?.ambient ?? {};
    const sites = allSites.filter(isProgramFrame).slice(0, Math.max(0, Number(stackTraceLimit)));
    if (typeof prepareStackTrace !== "function") return headOf.call(error) + sites.map(describeFrame).join("");
    // The prototype of call sites is one more intrinsic, which can be reached in no other way.
    const prototype = sites[0] && Object.getPrototypeOf(sites[0]);
    if (Object.isFrozen(Object.prototype)) harden(prototype);
    return prepareStackTrace(error, sites);
  };
  return RunError;
}
