import { ChidoriError, messageOf } from "../errors.ts";
import { type ActorRecord, DAEMON, rootIdOf } from "../protocol/actor.ts";
import type { Outcome } from "../protocol/journal.ts";
import { unlessDamaged } from "../store/reader.ts";
import type { CommitHooks } from "../store/store.ts";
import type { Tx } from "../store/tx.ts";
import { Actor, type Scheduler } from "./actor.ts";
import { Agenda } from "./agenda.ts";
import { stepDown } from "./down.ts";
import { Drivers } from "./drivers.ts";
import { commitEvents } from "./events.ts";
import type { HeadStart } from "./head-start.ts";
import type { Peers, Reply } from "./peers.ts";
import { quarantine } from "./recovery.ts";
import { isUp } from "./status.ts";
import { stepSupervisor } from "./supervision.ts";
import type { World } from "./world.ts";

/** Idle actors stay in memory, to spare them a replay, while they are this few and this recently used. */
const MOST_IDLE = 2048;
const IDLE_FOR_MS = 60_000;
const TOUCH_SOON_MS = 50;
const RETRY_AFTER_FAULT_MS = 1000;
const PATROL_EVERY_MS = 2000;

/** Drives this process's actors: each commit steps those that have moved or have been poked. */
export class Runtime implements CommitHooks, Scheduler {
  readonly world: World;
  readonly drivers: Drivers;
  /** Clients' asks that await a reply, by key. */
  readonly asks = new Map<string, (outcome: Outcome) => void>();
  /** Of the runs that the open transaction has made, by id. */
  readonly headStarts = new Map<string, HeadStart>();
  /** Called after a commit has left a parcel for another node in the outbox. */
  onAbroad: ((address: string) => void) | undefined;
  /** A daemon wakes no actor before it has been told to `recover`. */
  isDraining: boolean;
  readonly #peers: Peers;
  readonly #agenda: Agenda;
  readonly #live = new Map<string, Actor>();
  /** When each idle one of them went idle, oldest first. */
  readonly #idle = new Map<Actor, number>();
  readonly #touched = new Set<Actor>();
  readonly #touchedSoon = new Set<Actor>();
  /** Stepped in the open commit, and so void if it fails. */
  readonly #stepped = new Set<Actor>();
  /** Cancels each chore that is waiting for its time. */
  readonly #chores = new Map<string, () => void>();
  #culprit: string | undefined;
  #closed = false;

  constructor(world: World, driver: string, peers: Peers) {
    this.world = world;
    this.drivers = new Drivers(driver, world.store, peers);
    this.isDraining = this.drivers.isDaemon;
    this.#peers = peers;
    this.#agenda = new Agenda(world, driver, () => this.isDraining);
    world.store.hooks = this;
    this.#plan("patrol", PATROL_EVERY_MS, () => this.#patrol());
    peers.onRing = (reply) => {
      if (this.#closed) return;
      world.store.disk.refresh();
      if (reply) this.#passOn(reply);
      this.#agenda.rearm();
      // What the other process wrote reaches the replica with this one's next commit.
      if (world.store.replica) world.store.requestCommit();
    };
  }

  /** How many actors have work in hand. */
  get busyCount(): number {
    return this.#live.size - this.#idle.size;
  }

  get liveCount(): number {
    return this.#live.size;
  }

  /** The actor has moved since its last step. */
  isAhead(id: string): boolean {
    const actor = this.#live.get(id);
    return !!actor && (this.#touched.has(actor) || this.#touchedSoon.has(actor) || actor.isComputing);
  }

  /** Picks up the work that the store holds for this driver. */
  recover(): void {
    this.isDraining = false;
    this.#agenda.recover().catch(() => {});
  }

  /** Forgets every actor that can be rebuilt by replay with nothing repeated. */
  hibernate(idleSince = Number.POSITIVE_INFINITY, keep = 0): void {
    for (const [actor, since] of this.#idle) {
      if (since > idleSince && this.#idle.size <= keep) break;
      if (actor.canForget && !this.#touched.has(actor) && !this.#stepped.has(actor)) this.#forget(actor);
    }
  }

  touch(actor: Actor): void {
    if (this.#live.get(actor.record.id) !== actor) return;
    this.#touched.add(actor);
    // While the disk is failing, a retry is already planned.
    if (!this.world.store.fault) this.world.store.requestCommit();
  }

  touchSoon(actor: Actor): void {
    this.#touchedSoon.add(actor);
    this.#plan("touch", TOUCH_SOON_MS, () => {
      for (const slow of this.#touchedSoon) this.touch(slow);
    });
  }

  complete(tx: Tx): void {
    if (tx.onlyFrees) return;
    for (const actor of this.#touched) tx.poked.add(actor.record.id);
    this.#touched.clear();
    // An actor that is poked again while this runs is visited again.
    for (const id of tx.poked) {
      tx.poked.delete(id);
      this.#culprit = id;
      try {
        this.#attend(tx, id);
      } catch (error) {
        if (!(error instanceof ChidoriError)) throw error;
        this.#quarantine(tx, id, error);
      }
    }
    this.#culprit = undefined;
  }

  committed(tx: Tx): void {
    this.#stepped.clear();
    const { events, clock, store } = this.world;
    if (this.#touched.size > 0) store.requestCommit();
    for (const change of tx.changes.values()) {
      const { actor, removed } = change;
      if (removed) continue;
      if (actor.dueAt !== undefined && actor.driver === this.drivers.me.id) this.#agenda.arm(actor.dueAt);
      for (const event of commitEvents(change)) events.emit(event);
    }
    for (const { driver, ...reply } of tx.replies) {
      if (driver === this.drivers.me.id) this.#passOn(reply);
      else this.drivers.ring(driver, [], reply).catch(() => {});
    }
    for (const address of tx.abroad) this.onAbroad?.(address);
    if (!this.drivers.isDaemon && store.isClustered) this.drivers.ring(DAEMON).catch(() => {});
    if (this.#idle.size > MOST_IDLE) this.hibernate(0, MOST_IDLE);
    if (this.#idle.size > 0) this.#plan("hibernate", IDLE_FOR_MS, () => this.#hibernateStale(clock.now()));
  }

  failed(error: ChidoriError): void {
    const { store, log, events } = this.world;
    for (const actor of this.#stepped) this.#forget(actor);
    this.#stepped.clear();
    const culprit = this.#culprit;
    this.#culprit = undefined;
    if (culprit || !this.#chores.has("recover"))
      log("error", error.message, culprit ? { runId: culprit, err: error.cause } : {});
    if (culprit) store.write((tx) => this.#quarantine(tx, culprit, error.cause)).catch(() => {});
    this.#plan("recover", culprit ? 0 : RETRY_AFTER_FAULT_MS, () => {
      // A commit that failed only at its replica stands, and raised no events. Those who wait are told afresh.
      const retell = (tx: Tx) => tx.readable(events.watchedIds()).map(({ id }) => tx.edit(id));
      store.write(retell).catch(() => {});
      if (!this.isDraining) this.recover();
    });
  }

  /**
   * Suspends every actor, until `recover`. For `graceMs`, calls in flight may finish: the daemon starts no more of
   * them, while a foreground process lets its agents go on until they are idle.
   */
  async suspend(graceMs: number): Promise<void> {
    const { store, clock } = this.world;
    this.isDraining = this.drivers.isDaemon || graceMs === 0;
    const isWorking = (): boolean =>
      this.isDraining ? this.#live.values().some((actor) => actor.isFlying) : this.busyCount > 0;
    await store.flushed();
    for (const deadline = clock.now() + graceMs; isWorking() && clock.now() < deadline; ) {
      await new Promise<void>((resolve) => clock.after(5, resolve));
    }
    this.isDraining = true;
    for (const actor of this.#touchedSoon) this.#touched.add(actor);
    if (this.#touched.size > 0) await store.write(() => {}).catch(() => {});
    this.abandon();
  }

  /** Forgets every actor at once, as a crash would, and wakes none until `recover`. */
  abandon(): void {
    this.isDraining = true;
    for (const actor of this.#live.values()) this.#forget(actor);
  }

  async close(graceMs: number): Promise<void> {
    await this.suspend(graceMs);
    this.#closed = true;
    this.#agenda.close();
    for (const cancel of this.#chores.values()) cancel();
    await this.drivers.resign().catch(() => {});
    await this.#peers.close();
  }

  #attend(tx: Tx, id: string): void {
    const record = tx.actor(id) && tx.edit(id);
    this.#forgetIfFenced(id, record);
    if (!record || (record.driver !== this.drivers.me.id && !this.drivers.claim(tx, record))) return;
    let actor = this.#live.get(id);
    if (!actor && this.isDraining && isUp(record)) record.dueAt = 0;
    else if (record.kind === "supervisor") stepSupervisor(tx, record);
    else if (!isUp(record)) stepDown(tx, record);
    else {
      actor ??= new Actor(this.world, this, tx, record, this.headStarts.get(id));
      this.headStarts.delete(id);
      this.#live.set(id, actor);
      this.#stepped.add(actor);
      this.#touchedSoon.delete(actor);
      this.#idle.delete(actor);
      actor.step(tx, record);
      if (!record.busy) this.#idle.set(actor, tx.now);
      // Its life has ended, and the next, if there is one, begins from the journal.
      if (record.epoch !== actor.epoch && (isUp(record) || record.restartAt !== undefined)) tx.poked.add(id);
      else this.drivers.handOver(tx, record);
      this.#forgetIfFenced(id, record);
    }
  }

  #forgetIfFenced(id: string, record: ActorRecord | undefined): void {
    const actor = this.#live.get(id);
    if (actor && (record?.epoch !== actor.epoch || record.driver !== this.drivers.me.id)) this.#forget(actor);
  }

  #forget(actor: Actor): void {
    actor.close();
    if (this.#live.get(actor.record.id) === actor) this.#live.delete(actor.record.id);
    this.#idle.delete(actor);
    this.#touched.delete(actor);
    this.#touchedSoon.delete(actor);
  }

  #quarantine(tx: Tx, id: string, cause: unknown): void {
    this.world.log("error", messageOf(cause), { runId: id });
    this.#forgetIfFenced(id, undefined);
    // If its own record is unreadable, or one that its end touches, the run that it belongs to fails.
    for (const victim of tx.readable([id, rootIdOf(id)])) {
      this.#forgetIfFenced(victim.id, undefined);
      const isDone = unlessDamaged(() => {
        quarantine(tx, victim.id, messageOf(cause));
        return true;
      });
      if (isDone) return;
    }
  }

  /** Makes up for what no event tells of: a process that died between a commit and its ring, and a jump of the clock. */
  #patrol(): void {
    this.#plan("patrol", PATROL_EVERY_MS, () => this.#patrol());
    if (this.isDraining) return;
    this.#agenda.rearm();
    if (this.drivers.isDaemon) this.drivers.ringAll().catch(() => {});
  }

  #hibernateStale(nowMs: number): void {
    this.hibernate(nowMs - IDLE_FOR_MS, MOST_IDLE);
    if (this.#idle.size > 0) this.#plan("hibernate", IDLE_FOR_MS, () => this.#hibernateStale(this.world.clock.now()));
  }

  #passOn({ key, outcome }: Reply): void {
    this.asks.get(key)?.(outcome);
  }

  /** Has a chore done once, unless it is planned already. */
  #plan(name: string, delayMs: number, chore: () => void): void {
    if (this.#closed || this.#chores.has(name)) return;
    const cancel = this.world.clock.after(delayMs, () => {
      this.#chores.delete(name);
      chore();
    });
    this.#chores.set(name, cancel);
  }
}
