import type { ActorRecord } from "../protocol/actor.ts";
import type { Result } from "../protocol/journal.ts";
import type { Tx } from "../store/tx.ts";
import { Flight, type FlightOwner } from "./flight.ts";
import type { Ledger, Pending } from "./ledger.ts";

/** The outside calls of one actor: those that are due, in flight, or held by a question. */
export class Flights {
  readonly #owner: FlightOwner;
  readonly #ledger: Ledger;
  readonly #landed: (pending: Pending, result: Result) => void;
  readonly #due = new Set<Pending>();
  readonly #flying = new Map<Pending, Flight>();
  readonly #unchecked = new Set<Flight>();
  readonly #held = new Set<Flight>();
  #asking = 0;

  constructor(owner: FlightOwner, ledger: Ledger, landed: (pending: Pending, result: Result) => void) {
    this.#owner = owner;
    this.#ledger = ledger;
    this.#landed = landed;
  }

  get hasDue(): boolean {
    return this.#due.size > 0;
  }

  /** Some call is out in the world, as opposed to waiting for a person. */
  get isFlying(): boolean {
    return this.#flying.size > this.#asking;
  }

  /** Forgetting the actor would repeat nothing. */
  get canForget(): boolean {
    return this.#flying.values().every((flight) => flight.asked && flight.untouched);
  }

  add(pending: Pending): void {
    this.#due.add(pending);
  }

  checkSoon(flight: Flight): void {
    this.#unchecked.add(flight);
  }

  /** Makes due every open call that is neither in flight nor awaiting approval, and rechecks those that are held. */
  recheck({ questions }: ActorRecord): void {
    const asked = new Set(questions.flatMap(({ kind, key }) => (kind === "approval" ? [key] : [])));
    for (const pending of this.#ledger.outside) {
      if (!this.#flying.has(pending) && !asked.has(pending.key)) this.#due.add(pending);
    }
    for (const flight of this.#held) this.#unchecked.add(flight);
  }

  runChecks(tx: Tx, actor: ActorRecord): void {
    if (this.#unchecked.size === 0) return;
    for (const flight of this.#unchecked) {
      if (flight.check(tx, actor)) this.#held.delete(flight);
      else this.#held.add(flight);
    }
    this.#unchecked.clear();
    this.#countAsking();
  }

  /** Starts the due calls once `tx`, which holds their records, is on disk. */
  launch(tx: Tx): void {
    for (const pending of this.#due) {
      const flight = new Flight(this.#owner, pending);
      this.#flying.set(pending, flight);
      tx.afterCommit.push(async () => {
        if (this.#flying.get(pending) !== flight) return;
        const result = await flight.perform();
        if (this.#flying.delete(pending)) this.#landed(pending, result);
      });
    }
    this.#due.clear();
  }

  cancel(pending: Pending): void {
    const flight = this.#flying.get(pending);
    this.#due.delete(pending);
    if (!flight) return;
    this.#flying.delete(pending);
    this.#unchecked.delete(flight);
    if (this.#held.delete(flight)) this.#countAsking();
    flight.abort();
  }

  /** Gives up the calls that have not started. They stay open in the journal. */
  abandonDue(): void {
    for (const pending of this.#due) this.#ledger.outside.delete(pending);
    this.#due.clear();
  }

  close(): void {
    this.#held.clear();
    for (const pending of this.#flying.keys()) this.cancel(pending);
  }

  #countAsking(): void {
    this.#asking = [...this.#held].filter((flight) => flight.asked).length;
  }
}
