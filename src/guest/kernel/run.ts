// One guest: it shows the program its events, and matches or records what the program does. A live run and a replay
// take the same path through here, promise for promise, which is why the program cannot tell them apart.
import type { Activation, Divergence, GuestSpec } from "../../protocol/activation.ts";
import type { Begin, Call, Event, Outcome, Print } from "../../protocol/journal.ts";
import type { CallOptions, RunStart } from "../scope.ts";
import { Batch } from "./batch.ts";
import { MAX_REPORT_CHARS, type Misfit, type Opening } from "./link.ts";
import { seededRandom } from "./random.ts";
import { mismatch } from "./recording.ts";
import { describeThrown, messageOfThrown, misfitOf } from "./thrown.ts";
import { type Timer, TimerQueue } from "./timers.ts";
import { encode, parse, stringify } from "./values.ts";

/** A turn that has run this long stops at its next local call, so that its work is committed. */
const YIELD_AFTER_MS = 50;
/** How many timers may fire without a `Tick` in search of a recorded call, since an interval never runs out. */
const MAX_UNRECORDED_TICKS = 10_000;

const wallClockMs = Date.now;
const NO_BATCH = { events: [] };

/** A call as a scope makes it. `args` is JSON text. */
export interface Request {
  fn: string;
  args: string;
  parent: number | undefined;
}

type Resolve = (outcome: Outcome) => void;

export class Run {
  readonly spec: GuestSpec;
  readonly ownRealms: boolean;
  now = 0;
  startedAt = 0;
  /** Once set, the run's state is of no use. */
  misfit: Misfit | undefined;
  /** What the shared realm's globals keep for this run. */
  readonly ambient: { stackTraceLimit: unknown; prepareStackTrace: unknown; global: object | undefined } = {
    stackTraceLimit: 10,
    prepareStackTrace: undefined,
    global: undefined,
  };

  readonly #start: (run: Run, begin: Begin) => void;
  #batch: Batch | undefined;
  #begin: Begin | undefined;
  #lastSeq = 0;
  readonly #unsettled = new Map<number, Resolve>();
  #timers: TimerQueue | undefined;
  #shared: Map<unknown, unknown> | undefined;
  #random: (() => number) | undefined;
  /** Set while a step's function runs. It draws from a stream of its own, so that skipping it changes nothing. */
  #step: { random?: () => number } | undefined;
  #turnStartedMs = 0;
  #unrecordedTicks = 0;
  /** The `End`, as JSON. */
  #end: string | undefined;
  #divergence: Divergence | undefined;

  constructor({ spec, ownRealms }: Opening, start: (run: Run, begin: Begin) => void) {
    this.spec = spec;
    this.ownRealms = ownRealms;
    this.#start = start;
  }

  get done(): boolean {
    return this.#end !== undefined || this.#divergence !== undefined;
  }

  get #out(): Batch {
    this.#batch ??= new Batch(NO_BATCH);
    return this.#batch;
  }

  activate(activation: Activation): void {
    if (activation.modules) Object.assign(this.spec.modules, activation.modules);
    this.#batch = new Batch(activation);
  }

  /** Starts the next turn, whose microtasks run when the caller returns to the executor. False if there is none. */
  turn(): boolean {
    const batch = this.#out;
    if (this.misfit || this.#divergence) return false;
    while (this.#end && batch.upcoming) {
      if (batch.upcoming.is === "settle") this.#forget(batch.upcoming.seq);
      batch.advance();
    }
    const event = batch.upcoming;
    if (!event) return false;
    this.#turnStartedMs = 0;
    try {
      if (event.is === "settle" && batch.recording?.awaitsCall(event.seq)) return this.#tickUnrecorded();
      batch.advance();
      this.#unrecordedTicks = 0;
      this.#show(event);
    } catch (error) {
      this.fail(error);
    }
    return true;
  }

  #show(event: Event): void {
    if (event.at > this.now) this.now = event.at;
    if (event.is === "settle") {
      this.#forget(event.seq)?.(event);
    } else if (event.is === "tick") {
      this.#fireDueTimer();
    } else {
      this.#begin = event;
      this.startedAt = event.at;
      this.#start(this, event);
    }
  }

  #forget(seq: number): Resolve | undefined {
    const resolve = this.#unsettled.get(seq);
    this.#unsettled.delete(seq);
    this.#out.aborts.delete(seq);
    return resolve;
  }

  /** A journal rebuilt from bare records has no ticks, so a recorded call may be waiting behind a timer. */
  #tickUnrecorded(): boolean {
    const timer = this.#timers?.earliest();
    if (!timer || ++this.#unrecordedTicks > MAX_UNRECORDED_TICKS) return false;
    this.now = Math.max(this.now, timer.dueAt);
    this.#fireDueTimer();
    return true;
  }

  #fireDueTimer(): void {
    const timer = this.#timers?.earliest();
    if (!timer || timer.dueAt > this.now) return;
    const { fire } = timer;
    timer.fire = undefined;
    fire?.();
  }

  /** Ends the activation, and gives its `Report` as JSON. */
  report(): string {
    const batch = this.#out;
    this.#batch = undefined;
    this.#divergence ??= batch.recording?.firstMissing(this.#end && parse(this.#end).error);
    const wakeAt = this.#timers?.earliest()?.dueAt;
    let fields = wakeAt === undefined ? "" : `,"wakeAt":${wakeAt}`;
    if (this.#end) fields = `,"end":${this.#end}`;
    if (this.#divergence) fields = `,"divergence":${stringify(this.#divergence)}`;
    try {
      const report = batch.report(fields);
      if (report.length <= MAX_REPORT_CHARS) return report;
    } catch {
      // It is too long even for a string.
    }
    const error = `The program passed more than ${MAX_REPORT_CHARS / 2 ** 20} MB to the host at once. Await some calls first.`;
    this.#end = stringify({ is: "end", at: this.now, error });
    return `{"entries":[],"end":${this.#end}}`;
  }

  /** Makes a host call, and returns its `seq`. */
  call(request: Request, resolve: Resolve, options?: CallOptions, encloses?: boolean): number {
    const recorded = this.#match(request, options?.loose);
    const seq = this.#lastSeq;
    if (this.#divergence) return seq;
    if (!recorded) this.#record(request, encloses ? ',"encloses":true' : "");
    this.#unsettled.set(seq, resolve);
    if (options?.payload && !this.#out.settles(seq)) this.#attach(seq, request.fn, options.payload);
    return seq;
  }

  /** Replay skips `payload`, so its failure must not reach the program: the host refuses the call instead. */
  #attach(seq: number, fn: string, payload: () => unknown): void {
    try {
      this.#out.payloads.set(seq, encode(payload()));
    } catch (error) {
      this.#out.print(this.now, "error", `The ${fn} call cannot be sent: ${this.explain(error)}`);
    }
  }

  abort(seq: number): void {
    if (this.#unsettled.has(seq)) this.#out.aborts.add(seq);
  }

  /**
   * Makes a call that stays in the isolate. It has no outcome if the run has diverged. With `resolve`, a long turn may
   * end here: that then gets the outcome in the turn of the call's `Settle`, and not at once.
   */
  local(request: Request, compute: () => unknown, resolve?: Resolve): Outcome | undefined {
    const recorded = this.#match(request);
    if (this.#divergence) return undefined;
    const { outcome = {}, yields } = recorded ?? this.#compute(request, compute, resolve !== undefined);
    if (yields) this.#unsettled.set(this.#lastSeq, () => resolve?.(outcome));
    else resolve?.(outcome);
    return outcome;
  }

  #compute(request: Request, compute: () => unknown, mayYield: boolean): Pick<Call, "outcome" | "yields"> {
    this.#turnStartedMs ||= wallClockMs();
    let outcome: string;
    this.#step = {};
    try {
      outcome = `"value":${encode(compute())}`;
    } catch (error) {
      outcome = `"error":${stringify(this.explain(error))}`;
    } finally {
      this.#step = undefined;
    }
    const yields = mayYield && !this.#end && wallClockMs() - this.#turnStartedMs >= YIELD_AFTER_MS;
    this.#record(request, `,"outcome":{${outcome}}${yields ? ',"yields":true' : ""}`);
    return { outcome: parse(`{${outcome}}`), yields: yields || undefined };
  }

  /** Records how an enclosing call's body ended, and gives the outcome that stands. `value` is JSON text. */
  finish(seq: number, result: { value: string } | { error: string }): Outcome {
    const recorded = this.#out.recording?.takeReturn(seq);
    if (recorded) return recorded;
    const outcome = "value" in result ? `"value":${result.value}` : `"error":${stringify(result.error)}`;
    if (!this.#divergence) this.#out.add("return", this.now, `,"seq":${seq},${outcome}`);
    return parse(`{${outcome}}`);
  }

  /** Numbers a call, and gives its record if it has one. */
  #match({ fn, args }: Request, loose?: readonly string[]): Call | undefined {
    const seq = ++this.#lastSeq;
    const recorded = this.#out.recording?.takeCall(seq);
    const difference = recorded && !this.#divergence && mismatch(recorded, fn, args, loose);
    if (difference && this.spec.lax && recorded.fn === fn) this.#out.print(this.now, "warn", difference.message);
    else if (difference) this.#divergence = difference;
    return recorded;
  }

  #record({ fn, args, parent }: Request, rest: string): void {
    const place = parent === undefined ? "" : `,"parent":${parent}`;
    this.#out.add("call", this.now, `,"seq":${this.#lastSeq}${place},"fn":${stringify(fn)},"args":${args}${rest}`);
  }

  /** The message to record for something thrown. */
  explain(thrown: unknown): string {
    const message = messageOfThrown(thrown);
    this.misfit ??= misfitOf(message, this.ownRealms);
    return message;
  }

  /** `fields` is the rest of the `End`, as JSON members. The first end stands. */
  end(fields: string): void {
    this.#end ??= `{"is":"end","at":${this.now},${fields}}`;
  }

  fail(thrown: unknown, invalidInput = false): void {
    if (this.done) return;
    this.explain(thrown);
    const error = stringify(`JavaScript exception: ${describeThrown(thrown)}`);
    this.end(`"error":${error}${invalidInput ? ',"invalidInput":true' : ""}`);
  }

  print(level: Print["level"], text: string): void {
    if (!this.#out.replaying && !this.#divergence) this.#out.print(this.now, level, text);
  }

  refuseInStep(what: string): void {
    if (this.#step) throw new Error(`${what} is not allowed inside chidori.step`);
  }

  refuseCallInStep(fn: string): void {
    if (this.#step) this.refuseInStep(`A host call (${fn})`);
  }

  random(): number {
    const seed = this.#begin?.seed ?? "";
    if (this.#step) {
      this.#step.random ??= seededRandom(seed, this.#lastSeq);
      return this.#step.random();
    }
    this.#random ??= seededRandom(seed, 0);
    return this.#random();
  }

  setTimer(delayMs: number, fire: () => void): Timer {
    this.refuseInStep("A timer");
    this.#timers ??= new TimerQueue();
    return this.#timers.add(this.now + delayMs, fire);
  }

  shared<T>(key: unknown, create: (run: RunStart) => T): T {
    this.#shared ??= new Map();
    if (!this.#shared.has(key)) this.#shared.set(key, create({ files: this.#begin?.files }));
    return this.#shared.get(key) as T;
  }
}
