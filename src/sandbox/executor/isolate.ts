// The only code that touches isolated-vm. No handle is ever passed into the isolate: only strings, and plain functions
// that the kernel keeps to itself.
import { readFileSync } from "node:fs";
import ivm from "isolated-vm";
import type { Kernel } from "../../guest/kernel/link.ts";
import { packagePath } from "../../paths.ts";
import type { Bundle } from "../../protocol/program.ts";

/** Stands for no limit, which isolated-vm does not offer. */
const UNLIMITED_MB = 2 ** 20;

export type Code = Pick<Bundle, "code" | "patchesBuiltins">;

const readBuilt = (file: string): string => readFileSync(packagePath("dist", "guest", `${file}.js`), "utf8");

function randomHex(byteCount: number): string {
  return process.getBuiltinModule("node:crypto").randomBytes(byteCount).toString("hex");
}

/**
 * From this length isolated-vm keeps a string outside the heap, where it puts no pressure on V8 to collect it, and
 * hundreds of megabytes pile up. Inside an array it is copied into the heap.
 */
const EXTERNAL_CHARS = 512;
const boxed = (value: unknown): unknown =>
  typeof value === "string" && value.length >= EXTERNAL_CHARS ? [value] : value;

const START = `
  const host = { bundleCode: $1, patchesBuiltins: $2, lazyCode: $3, randomHex: $4, newContext: () => $5().exports };
  const kernel = $0.exports.start(host, $0.declared);
  const unboxed = (value) => (typeof value === "object" ? value[0] : value);
  const entry = (name) => (guest, first, second) => {
    const result = kernel[name](guest, unboxed(first), unboxed(second));
    return result?.length >= ${EXTERNAL_CHARS} ? [result] : result;
  };
  return Object.fromEntries(Object.keys(kernel).map((name) => [name, entry(name)]));`;

const COPY = { copy: true } as const;

/** An isolate with a kernel in it. */
export class KernelIsolate {
  readonly #isolate: ivm.Isolate;
  readonly #entries: Record<keyof Kernel, ivm.Reference>;

  constructor(heapMb: number, bundles: ReadonlyMap<string, Code>) {
    const isolate = new ivm.Isolate({ memoryLimit: heapMb || UNLIMITED_MB });
    const prelude = isolate.compileScriptSync(readBuilt("prelude"), { filename: "chidori:prelude" });
    const runPrelude = (context: ivm.Context) =>
      prelude.runSync(context, { reference: true }).derefInto({ release: true });
    const newContext = () => {
      const context = isolate.createContextSync();
      try {
        return runPrelude(context);
      } finally {
        context.release();
      }
    };
    const context = isolate.createContextSync();
    const host = [
      (address: string) => bundles.get(address)?.code,
      (address: string) => bundles.get(address)?.patchesBuiltins,
      (file: string) => readBuilt(`lazy/${file}`),
      randomHex,
      newContext,
    ];
    const kernel = context.evalClosureSync(START, [runPrelude(context), ...host], { result: { reference: true } });
    const entry = (name: keyof Kernel): ivm.Reference => kernel.getSync(name, { reference: true });
    this.#entries = { begin: entry("begin"), next: entry("next"), warn: entry("warn"), drop: entry("drop") };
    this.#isolate = isolate;
  }

  /** It disposes of itself when its heap is full. */
  get disposed(): boolean {
    return this.#isolate.isDisposed;
  }

  /**
   * Calls the kernel and then runs every microtask, all within `timeoutMs` unless that is 0. It throws on a timeout,
   * on a full heap, and with the reason of a rejection that was left unhandled.
   */
  call<Name extends keyof Kernel>(
    name: Name,
    args: Parameters<Kernel[Name]>,
    timeoutMs: number,
  ): ReturnType<Kernel[Name]> {
    // Reading each option costs about as much as the call itself, so only those that are needed are given.
    const passed = args.map(boxed);
    const options: ivm.ReferenceApplyOptions = { timeout: timeoutMs };
    if (passed.some(Array.isArray)) options.arguments = COPY;
    if (name === "next") options.result = COPY;
    const result: unknown = this.#entries[name].applySync(undefined, passed, options);
    return (Array.isArray(result) ? result[0] : result) as ReturnType<Kernel[Name]>;
  }

  /** Includes garbage. */
  usedMb(): number {
    const { used_heap_size, externally_allocated_size } = this.#isolate.getHeapStatisticsSync();
    return (used_heap_size + externally_allocated_size) / 2 ** 20;
  }

  dispose(): void {
    if (!this.disposed) this.#isolate.dispose();
  }
}
