// A module's way to its run. The run lives in the shared realm; this lives in the module's, whose errors, promises
// and values it makes.
import type { Outcome } from "../../protocol/journal.ts";
import type { Json } from "../../protocol/json.ts";
import type { ModuleRef } from "../../protocol/program.ts";
import type { Host } from "../kernel/link.ts";
import type { Request, Run } from "../kernel/run.ts";
import { copy, encode } from "../kernel/values.ts";
import type { CallOptions, ModuleInstance, ModuleLoader, RunStart, Scope } from "../scope.ts";
import { forgetLastMatch } from "./current.ts";

/** Where a module instance stands in its run. */
export interface Place {
  run: Run;
  /** The call that encloses it. */
  parent: number | undefined;
  load(run: Run, ref: ModuleRef, parent: number | undefined): Promise<ModuleInstance>;
}

/** As a reaction, this makes an error whose stack leads to the `await` in the program. */
function unwrap<T>({ value = null, error }: Outcome): T {
  if (error !== undefined) throw new Error(error);
  const isForeign = typeof value === "object" && value !== null && !(value instanceof Object);
  return (isForeign ? copy(value) : value) as T;
}

export class ModuleScope implements Scope {
  readonly #host: Host;
  readonly #place: Place;
  readonly #run: Run;

  constructor(host: Host, place: Place) {
    this.#host = host;
    this.#place = place;
    this.#run = place.run;
  }

  get actorId(): string {
    return this.#run.spec.id;
  }
  get model(): string {
    return this.#run.spec.model;
  }
  get env(): Readonly<Record<string, string>> {
    return this.#run.spec.env;
  }
  get toolFiles(): readonly ModuleRef[] {
    return this.#run.spec.tools;
  }
  get load(): ModuleLoader {
    return this.#loaderUnder(this.#place.parent);
  }

  /** Awaiting another realm's promise takes longer than awaiting this one's, but returning it does not. */
  #loaderUnder(parent: number | undefined): ModuleLoader {
    return async (ref) => this.#place.load(this.#run, ref, parent);
  }

  now(): number {
    return this.#run.now;
  }

  #request(fn: string, args: unknown): Request {
    return { fn, args: encode(args), parent: this.#place.parent };
  }

  call<T = Json>(fn: string, args: unknown, options?: CallOptions): Promise<T> {
    this.#run.refuseCallInStep(fn);
    return new Promise<Outcome>((resolve, reject) => {
      const signal = options?.signal;
      if (!signal) return void this.#run.call(this.#request(fn, args), resolve, options);
      signal.throwIfAborted();
      const abort = (): void => {
        this.#run.abort(seq);
        reject(signal.reason);
      };
      const settle = (outcome: Outcome): void => {
        signal.removeEventListener("abort", abort);
        resolve(outcome);
      };
      const seq = this.#run.call(this.#request(fn, args), settle, options);
      signal.addEventListener("abort", abort);
    }).then(unwrap<T>);
  }

  local<T = Json>(fn: string, args: unknown, compute: () => unknown): Promise<T> {
    this.#run.refuseCallInStep(fn);
    return new Promise<Outcome>((resolve) => {
      this.#run.local(this.#request(fn, args), compute, resolve);
      forgetLastMatch();
    }).then(unwrap<T>);
  }

  randomBytes(count: number): Uint8Array {
    this.#run.refuseInStep("Cryptographic randomness");
    const bytes = new Uint8Array(count);
    const outcome = this.#run.local(this.#request("crypto.random", { count }), () => this.#host.randomHex(count));
    const hex = unwrap<string>(outcome ?? { error: "Replay divergence" });
    return bytes.map((_, index) => Number.parseInt(hex.slice(2 * index, 2 * index + 2), 16));
  }

  enclose<T = Json>(fn: string, args: unknown, body: (load: ModuleLoader) => Promise<unknown>): Promise<T> {
    const run = this.#run;
    run.refuseCallInStep(fn);
    let seq = 0;
    const perform = async (admission: Outcome): Promise<T> => {
      unwrap(admission);
      let result: { value: string } | { error: string };
      try {
        result = { value: encode(await body(this.#loaderUnder(seq))) };
      } catch (error) {
        result = { error: run.explain(error) };
      }
      return unwrap(run.finish(seq, result));
    };
    return new Promise<Outcome>((resolve) => {
      seq = run.call(this.#request(fn, args), resolve, undefined, true);
    }).then(perform);
  }

  continueAsNew(input: unknown): Promise<never> {
    this.#run.refuseCallInStep("continueAsNew");
    return new Promise(() => this.#run.end(`"next":{"input":${encode(input)}}`));
  }

  print(level: Parameters<Scope["print"]>[0], text: string): void {
    this.#run.print(level, text);
  }

  refuseInStep(what: string): void {
    this.#run.refuseInStep(what);
  }

  perRun<T>(create: (run: RunStart) => T): T {
    // A bundler may add a number to the name.
    return this.#run.shared(create.name.replace(/\d+$/, ""), create);
  }
}
