import { DONE, type Kernel, MORE } from "../../guest/kernel/link.ts";
import type { Bundle } from "../../protocol/program.ts";
import { ADDRESS_CHARS, type Fault, Kind, type Message } from "../frames.ts";
import type { Limits } from "../limits.ts";
import { type Code, KernelIsolate } from "./isolate.ts";
import { Residents } from "./residents.ts";
import type { Watchdog } from "./watchdog.ts";

/** Reports go out, and new work comes in, at least this often between turns. A long replay takes many slices. */
const SLICE_MS = 5;
/** The time that a turn gets on top of its limit for reading its activation. */
const PARSED_CHARS_PER_MS = 20_000;

interface Job {
  /** Until it is begun. */
  activation: string | undefined;
  opening: string | undefined;
}

/** The isolate cannot be used again, and the guest whose turn it was is the suspect. */
class Overrun {
  readonly fault: Fault;
  constructor(fault: Fault) {
    this.fault = fault;
  }
}

/** Runs guests' activations in one isolate, taking turns. */
export class Executor {
  readonly #limits: Limits;
  readonly #watchdog: Watchdog;
  readonly #bundles = new Map<string, Code>();
  readonly #residents: Residents;
  /** By guest, in the order in which they get their turn. */
  readonly #jobs = new Map<number, Job>();
  readonly #openings = new Map<number, string>();
  #isolate: KernelIsolate;
  #outbox: Message[] = [];

  constructor(limits: Limits, watchdog: Watchdog) {
    this.#limits = limits;
    this.#watchdog = watchdog;
    this.#residents = new Residents(limits.alone ? Number.POSITIVE_INFINITY : limits.heapMb);
    this.#isolate = new KernelIsolate(limits.heapMb, this.#bundles);
  }

  get hasWork(): boolean {
    return this.#jobs.size > 0;
  }

  receive({ kind, guest, text }: Message): void {
    if (kind === Kind.bundle) {
      const { code, patchesBuiltins } = JSON.parse(text.slice(ADDRESS_CHARS)) as Bundle;
      this.#bundles.set(text.slice(0, ADDRESS_CHARS), { code, patchesBuiltins });
    } else if (kind === Kind.open) {
      this.#openings.set(guest, text);
    } else if (kind === Kind.activate) {
      const opening = this.#openings.get(guest);
      this.#openings.delete(guest);
      // Otherwise word of its loss is already on the way.
      if (opening || this.#residents.has(guest)) this.#jobs.set(guest, { activation: text, opening });
    } else if (kind === Kind.close) {
      this.#openings.delete(guest);
      this.#jobs.delete(guest);
      this.#drop(guest);
    }
  }

  /** Works for a slice of time, and gives what the host should hear. */
  work(): Message[] {
    const until = performance.now() + SLICE_MS;
    for (const [guest, job] of this.#jobs) {
      this.#jobs.delete(guest);
      try {
        if (!this.#advance(guest, job, until)) this.#jobs.set(guest, job);
      } catch (error) {
        if (!(error instanceof Overrun)) throw error;
        this.#discardIsolate(guest, error.fault);
      }
      if (performance.now() >= until) break;
    }
    this.#watchdog.rest();
    const messages = this.#outbox;
    this.#outbox = [];
    return messages;
  }

  /** Runs turns until the activation is finished, or else until the slice is. */
  #advance(guest: number, job: Job, until: number): boolean {
    const { activation, opening } = job;
    if (activation !== undefined) {
      job.activation = job.opening = undefined;
      this.#residents.touch(guest);
      this.#turn("begin", [guest, activation, opening], activation.length / PARSED_CHARS_PER_MS);
    }
    let result = this.#turn("next", [guest]);
    while (result === undefined) {
      if (performance.now() >= until) return false;
      result = this.#turn("next", [guest]);
    }
    if (result[0] !== MORE) this.#residents.remove(guest);
    const isReport = result[0] === MORE || result[0] === DONE;
    this.#outbox.push({ kind: isReport ? Kind.report : Kind.lost, guest, text: isReport ? result.slice(1) : result });
    return true;
  }

  #turn<Name extends "begin" | "next">(name: Name, args: Parameters<Kernel[Name]>, extraMs = 0): string | undefined {
    const [guest] = args;
    const { turnMs } = this.#limits;
    const limitMs = turnMs && Math.ceil(turnMs + extraMs);
    this.#watchdog.time(guest, limitMs);
    // Later turns are nearly all replay, where a timer each would be much of the cost. They have only the watchdog.
    const timeoutMs = name === "begin" ? limitMs : 0;
    const startedAt = timeoutMs && performance.now();
    let enter = () => this.#isolate.call(name, args, timeoutMs) as string | undefined;
    for (;;) {
      try {
        return enter();
      } catch (thrown) {
        if (this.#isolate.disposed) throw new Overrun("memory");
        if (timeoutMs && performance.now() - startedAt >= timeoutMs) throw new Overrun("time");
        // Reading the reason may have run the guest's getters, so their microtasks must also end in this turn.
        const text = `Unhandled rejection: ${thrown instanceof Error ? thrown.stack : String(thrown)}`;
        enter = () => this.#isolate.call("warn", [guest, ownFrames(text)], timeoutMs) as undefined;
      }
    }
  }

  /** A turn that was cut off leaves microtasks behind, which would run in another guest's. */
  #discardIsolate(suspect: number, fault: Fault): void {
    for (const guest of this.#residents.all()) this.#lose(guest, guest === suspect ? fault : "");
    this.#watchdog.rest();
    this.#isolate.dispose();
    this.#isolate = new KernelIsolate(this.#limits.heapMb, this.#bundles);
  }

  /** Frees idle guests if memory is short, and gives what the host should hear. */
  evict(): Message[] {
    for (const guest of this.#residents.surplus(this.#isolate.usedMb())) {
      if (this.#jobs.has(guest)) continue;
      this.#drop(guest);
      this.#lose(guest, "");
    }
    return this.#outbox.splice(0);
  }

  #lose(guest: number, fault: Fault | ""): void {
    this.#residents.remove(guest);
    this.#jobs.delete(guest);
    this.#outbox.push({ kind: Kind.lost, guest, text: fault });
  }

  /** If the isolate finds its heap full just now, the executor dies, which loses nothing. */
  #drop(guest: number): void {
    if (this.#residents.remove(guest)) this.#isolate.call("drop", [guest], 0);
  }
}

/** isolated-vm appends the executor's own stack. */
const ownFrames = (stack: string): string => stack.replace(/\n {4}at \(?<isolated-vm boundary>[\s\S]*/, "");
