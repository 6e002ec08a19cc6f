import { BUSY } from "../store/indexes.ts";
import type { Tx } from "../store/tx.ts";
import type { World } from "./world.ts";

/** So that a backlog of overdue timers does not hold up other work for long. */
const WAKES_PER_COMMIT = 512;

/** The one clock of a driver. Every deadline is a row in the store, and only the earliest is waited for. */
export class Agenda {
  readonly #world: World;
  readonly #driver: string;
  readonly #isSuspended: () => boolean;
  #armed: { at: number; cancel(): void } | undefined;
  #closed = false;

  constructor(world: World, driver: string, isSuspended: () => boolean) {
    this.#isSuspended = isSuspended;
    this.#world = world;
    this.#driver = driver;
  }

  /** Makes sure that the agenda is looked at by `at`. */
  arm(at: number): void {
    if (this.#closed || (this.#armed && this.#armed.at <= at)) return;
    const { clock } = this.#world;
    this.#armed?.cancel();
    this.#armed = { at, cancel: clock.after(at - clock.now(), () => this.#fire()) };
  }

  /** Reads the earliest deadline and the clock anew. */
  rearm(): void {
    this.#armed?.cancel();
    this.#armed = undefined;
    const [next] = this.#closed ? [] : this.#world.store.agenda(this.#driver, 1);
    if (next) this.arm(next.dueAt);
  }

  /** Wakes the actors that had work in hand when the driver last stopped. */
  async recover(): Promise<void> {
    const { store } = this.#world;
    const ids = store.busyIds(this.#driver);
    this.rearm();
    for (let first = 0; first < ids.length && !this.#closed; first += WAKES_PER_COMMIT) {
      await store.write((tx) => {
        for (const id of ids.slice(first, first + WAKES_PER_COMMIT)) this.#wake(tx, id, BUSY);
      });
    }
  }

  close(): void {
    this.#closed = true;
    this.#armed?.cancel();
  }

  #fire(): void {
    const { store, clock } = this.#world;
    this.#armed = undefined;
    if (this.#isSuspended()) return;
    const [next] = store.agenda(this.#driver, 1);
    if (!next || next.dueAt > clock.now()) {
      this.rearm();
      return;
    }
    const waking = store.write((tx) => {
      for (const { id, dueAt } of tx.agenda(this.#driver, WAKES_PER_COMMIT))
        if (dueAt <= tx.now) this.#wake(tx, id, dueAt);
    });
    // After a failed commit the runtime recovers, which arms this again.
    waking.then(
      () => this.rearm(),
      () => {},
    );
  }

  #wake(tx: Tx, id: string, when: number): void {
    tx.poked.add(id);
    // No step can take such an actor off the agenda.
    if (tx.readable([id]).length === 0) tx.tables.agenda.remove([this.#driver, when, id]);
  }
}
