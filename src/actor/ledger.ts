import type { Call, End, Entry, Event, Result, Settle } from "../protocol/journal.ts";
import { applyRewinds, isEvent } from "../protocol/journal.ts";
import { isObject, type Json, type JsonObject } from "../protocol/json.ts";
import type { StoreCall, StoreCalls } from "./store-call.ts";

/** A call that has not settled. */
export interface Pending {
  readonly call: Call;
  /** Unique over all the actor's lives. */
  readonly key: string;
  /** Undefined for a call that the outside can see. */
  readonly handler: StoreCall | undefined;
  payload?: Json;
  names?: string[];
  deadline?: number;
}

/** A local call that yielded waits for nothing but a commit. */
const YIELD: StoreCall = { start: () => ({}) };

export const argsOf = ({ call }: Pick<Pending, "call">): JsonObject => (isObject(call.args) ? call.args : {});

/** An actor's journal as it stands in memory: the calls that are open, and the entries not yet stored or shown. */
export class Ledger {
  readonly pending = new Map<number, Pending>();
  readonly listeners = new Set<Pending>();
  readonly timed = new Set<Pending>();
  readonly outside = new Set<Pending>();
  /** Store calls that are yet to start. */
  readonly unstarted: Pending[] = [];
  /** Entries that are yet to be stored. */
  readonly unstored: Entry[] = [];
  /** Events that the program is yet to be shown. */
  readonly unseen: Event[] = [];
  /** How many events the program has finished with. */
  seen: number;
  calls = 0;
  /** The calls that have no outcome yet. One that encloses others has none until it returns. */
  readonly unfinished = new Map<number, Call>();
  end: End | undefined;
  /** The entries that stood when it was loaded. Let go of once they have been replayed or are not needed. */
  history: Entry[] | undefined;
  readonly #handlers: StoreCalls;
  #generation = 0;
  #lastAt = 0;

  constructor(entries: readonly Entry[], seen: number, handlers: StoreCalls) {
    this.#handlers = handlers;
    this.seen = seen;
    this.history = applyRewinds(entries).standing;
    const open = new Map<number, Call>();
    let events = 0;
    for (const entry of this.history) {
      this.#count(entry);
      if (entry.is === "call" && (!entry.outcome || entry.yields)) open.set(entry.seq, entry);
      else if (isEvent(entry)) {
        if (entry.is === "settle") open.delete(entry.seq);
        if (events++ >= seen) this.unseen.push(entry);
        this.#lastAt = Math.max(this.#lastAt, entry.at);
      }
    }
    for (const entry of entries) {
      if (entry.is === "begin") this.#generation = entry.generation;
      else if (entry.is === "rewind") this.#generation++;
      else if (entry.is === "call" && open.get(entry.seq) === entry) {
        const pending = this.#open(entry);
        // Any other store call started in the transaction that recorded it.
        if (entry.yields) this.unstarted.push(pending);
      }
    }
  }

  /** Records what the program did. Returns the call, if it is one that has to settle. */
  record(entry: Entry): Pending | undefined {
    this.unstored.push(entry);
    this.history?.push(entry);
    this.#count(entry);
    return entry.is === "call" && (!entry.outcome || entry.yields) ? this.#open(entry) : undefined;
  }

  settle(pending: Pending, result: Result & Pick<Settle, "mail">, nowMs: number): void {
    const { seq } = pending.call;
    this.pending.delete(seq);
    this.listeners.delete(pending);
    this.timed.delete(pending);
    this.outside.delete(pending);
    this.#show({ is: "settle", at: this.#tick(nowMs), seq, ...result });
  }

  fireTimer(nowMs: number): void {
    this.#show({ is: "tick", at: this.#tick(nowMs) });
  }

  byKey(key: string): Pending | undefined {
    const pending = this.pending.get(Number(key.slice(key.indexOf("-") + 1)));
    return pending?.key === key ? pending : undefined;
  }

  #count(entry: Entry): void {
    if (entry.is === "call") {
      this.calls = Math.max(this.calls, entry.seq);
      if (!entry.outcome) this.unfinished.set(entry.seq, entry);
    } else if (entry.is === "settle") {
      if (entry.error !== undefined || !this.unfinished.get(entry.seq)?.encloses) this.unfinished.delete(entry.seq);
    } else if (entry.is === "return") this.unfinished.delete(entry.seq);
    else if (entry.is === "end") this.end = entry;
  }

  #show(event: Event): void {
    this.record(event);
    this.unseen.push(event);
  }

  /** The program's clock never goes back, even if the machine's does. */
  #tick(nowMs: number): number {
    this.#lastAt = Math.max(this.#lastAt, nowMs);
    return this.#lastAt;
  }

  #open(call: Call): Pending {
    const handler = call.yields ? YIELD : this.#handlers.get(call.fn);
    const pending: Pending = { call, key: `${this.#generation}-${call.seq}`, handler };
    this.pending.set(call.seq, pending);
    if (!handler) this.outside.add(pending);
    const { names, timeoutMs = 0 } = handler?.wait?.(argsOf(pending)) ?? {};
    if (names) {
      pending.names = names;
      this.listeners.add(pending);
    }
    if (timeoutMs > 0) {
      pending.deadline = Math.min(call.at + Math.ceil(timeoutMs), LATEST_MS);
      this.timed.add(pending);
    }
    return pending;
  }
}

/** The last time that a `Date` can hold. */
export const LATEST_MS = 8.64e15;
