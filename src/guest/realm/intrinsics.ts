// Replaces the parts of the standard library that would differ on replay, or tell one run about another.
import { current } from "./current.ts";
import { tameErrors } from "./errors.ts";

/** The globals that V8 makes and that programs get. One that a later V8 adds stays out until it has been judged. */
const STANDARD = `AggregateError Array ArrayBuffer AsyncDisposableStack Atomics BigInt BigInt64Array BigUint64Array
  Boolean DataView Date DisposableStack Error EvalError FinalizationRegistry Float16Array Float32Array Float64Array
  Function Infinity Int16Array Int32Array Int8Array Iterator JSON Map Math NaN Number Object Promise Proxy RangeError
  ReferenceError Reflect RegExp Set SharedArrayBuffer String SuppressedError Symbol SyntaxError TypeError URIError
  Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap WeakRef WeakSet decodeURI decodeURIComponent encodeURI
  encodeURIComponent escape eval isFinite isNaN parseFloat parseInt undefined unescape`;

const realGlobal = globalThis as unknown as Record<string, unknown>;
const clockMs = (): number => current?.now ?? 0;

export interface Intrinsics {
  globals: Record<string, unknown>;
  /** Namespaces that are slow to prepare, with the hidden objects that they lead to. Call each at most once. */
  deferred: Record<string, () => { value: object; hidden: unknown[] }>;
}

export function tameIntrinsics(): Intrinsics {
  const { Intl: intl, WebAssembly: wasm } = realGlobal;
  const names = new Set(STANDARD.split(/\s+/));
  for (const name of Object.getOwnPropertyNames(realGlobal)) {
    if (!names.has(name) && name !== "globalThis") delete realGlobal[name];
  }
  Object.assign(realGlobal, { Date: tameDate(Date), Error: tameErrors(Error), ...collectorBlindClasses() });
  Math.random = { random: () => current?.random() ?? 0.5 }.random;
  Reflect.deleteProperty(Atomics, "waitAsync");
  return {
    globals: Object.fromEntries(
      [...names].filter((name) => name in realGlobal).map((name) => [name, realGlobal[name]]),
    ),
    deferred: { Intl: () => tameIntl(intl as typeof Intl), WebAssembly: () => tameWasm(wasm as Wasm) },
  };
}

function tameDate(NativeDate: DateConstructor): unknown {
  function RunDate(...args: unknown[]): unknown {
    if (!new.target) return new NativeDate(clockMs()).toString();
    const target = new.target === RunDate ? NativeDate : new.target;
    return Reflect.construct(NativeDate, args.length > 0 ? args : [clockMs()], target);
  }
  NativeDate.now = { now: () => clockMs() }.now;
  NativeDate.prototype.constructor = RunDate;
  return Object.defineProperties(RunDate, Object.getOwnPropertyDescriptors(NativeDate));
}

/** When garbage is collected depends on other runs, so these never let it show. */
function collectorBlindClasses(): object {
  return {
    WeakRef: class {
      readonly #target: WeakKey;
      constructor(target: WeakKey) {
        new WeakSet().add(target);
        this.#target = target;
      }
      deref(): WeakKey {
        return this.#target;
      }
    },
    FinalizationRegistry: class {
      register(): void {}
      unregister(): boolean {
        return false;
      }
    },
  };
}

/** The zone and locale are the executor's, which are fixed. The clock is reached by formatting no date. */
function tameIntl(intl: typeof Intl) {
  const { prototype } = intl.DateTimeFormat;
  const { formatToParts } = prototype;
  const nativeFormat = Object.getOwnPropertyDescriptor(prototype, "format")?.get;
  Object.defineProperty(prototype, "format", {
    get() {
      const format = nativeFormat?.call(this);
      return (date: unknown = clockMs()) => format(date);
    },
  });
  prototype.formatToParts = function (date = clockMs()) {
    return formatToParts.call(this, date);
  };
  const segments = new intl.Segmenter().segment("");
  return { value: intl, hidden: [segments, segments[Symbol.iterator]()].map(Object.getPrototypeOf) };
}

interface Wasm {
  Module: new (bytes: unknown) => object;
  Instance: new (module: object, imports: unknown) => object;
  [member: string]: unknown;
}

/** V8 compiles in the background and would settle these in some other turn, or some other run's. */
function tameWasm(wasm: Wasm) {
  const { Module, Instance } = wasm;
  wasm.compile = async (bytes: unknown) => new Module(bytes);
  wasm.instantiate = async (source: unknown, imports: unknown) => {
    if (source instanceof Module) return new Instance(source, imports);
    const module = new Module(source);
    return { module, instance: new Instance(module, imports) };
  };
  delete wasm.compileStreaming;
  delete wasm.instantiateStreaming;
  return { value: wasm, hidden: [] };
}
