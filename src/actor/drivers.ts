import { ChidoriError } from "../errors.ts";
import { type ActorRecord, DAEMON } from "../protocol/actor.ts";
import type { Driver, Reader } from "../store/reader.ts";
import type { Store } from "../store/store.ts";
import type { Tx } from "../store/tx.ts";
import type { Peers, Reply } from "./peers.ts";

/**
 * Which process drives which actor. A process registers in the store before it drives any, and whoever finds its
 * socket dead strikes it off. Its resident actors then fall to the daemon; its runs wait to be resumed.
 */
export class Drivers {
  readonly me: Driver;
  readonly #store: Store;
  readonly #peers: Peers;
  /** The actors that each driver is to be rung for, once a transaction is on disk. */
  readonly #rings = new WeakMap<Tx, Map<string, string[]>>();
  /** A run has executed here, so this process may carry on agents when no daemon is up. */
  #isHost = false;

  constructor(id: string, store: Store, peers: Peers) {
    this.me = { id, socket: peers.socket, pid: process.pid };
    this.#store = store;
    this.#peers = peers;
  }

  get isDaemon(): boolean {
    return this.me.id === DAEMON;
  }

  /** Takes the daemon's place, and takes in the agents of processes that have died. */
  async becomeDaemon(): Promise<void> {
    await this.ringAll();
    await this.#store.write((tx) => {
      const other = tx.driver(DAEMON);
      if (other) {
        const cause = `Another chidorid (pid ${other.pid}) is running on this directory.`;
        throw new ChidoriError("ALREADY_EXISTS", cause, "Stop it first, or pass another --dir.");
      }
      this.register(tx);
    }, true);
  }

  register(tx: Tx): void {
    this.#isHost = true;
    if (tx.driver(this.me.id)?.socket !== this.me.socket) tx.setMeta(["driver", this.me.id], this.me);
  }

  /** Another process, alive when last heard of, drives the actor. */
  isDrivenElsewhere(store: Reader, { driver }: ActorRecord): boolean {
    return driver !== this.me.id && store.driver(driver) !== undefined;
  }

  /** Decides who acts on a poked actor that is not this process's. If it is not this one, that one is rung. */
  claim(tx: Tx, actor: ActorRecord): boolean {
    if (actor.resident && !this.isDrivenElsewhere(tx, actor)) {
      if (this.isDaemon || (this.#isHost && !tx.driver(DAEMON) && !tx.isClustered)) {
        this.adopt(tx, actor.id);
        return true;
      }
      actor.driver = DAEMON;
    }
    actor.dueAt = 0;
    this.#ringAfter(tx, actor);
    return false;
  }

  /** Becomes the driver of an actor and of those of its descendants that have none. */
  adopt(tx: Tx, id: string): void {
    this.register(tx);
    for (const member of tx.family(id, "live")) {
      if (member.driver === this.me.id || this.isDrivenElsewhere(tx, member)) continue;
      const adopted = tx.edit(member.id);
      adopted.driver = this.me.id;
      adopted.resident ||= this.isDaemon;
      tx.poked.add(member.id);
    }
  }

  /** Gives an idle agent to the daemon, if one has come up since this process took it. */
  handOver(tx: Tx, actor: ActorRecord): void {
    if (this.isDaemon || !actor.resident || actor.busy || tx.require(actor.root).kind === "run" || !tx.driver(DAEMON))
      return;
    actor.driver = DAEMON;
    actor.epoch++;
    this.#ringAfter(tx, actor);
  }

  /** Has another driver look at its agenda, or strikes it off if it is dead. `ids` are the actors that it was rung for. */
  async ring(id: string, ids: readonly string[] = [], reply?: Reply): Promise<void> {
    const driver = this.#store.driver(id);
    if (!driver || driver.socket === this.me.socket) return;
    if (await this.#peers.ring(driver.socket, reply, () => this.ring(id).catch(() => {}))) return;
    await this.#store.write((tx) => {
      this.#strikeOff(tx, driver);
      for (const poked of ids) tx.poked.add(poked);
    }, true);
  }

  async ringAll(): Promise<void> {
    await Promise.all(this.#store.drivers().map((driver) => this.ring(driver.id)));
  }

  /** The last write of this process. */
  async resign(): Promise<void> {
    if (!this.#isHost) return;
    this.#isHost = false;
    await this.#store.write((tx) => this.#strikeOff(tx, this.me), true);
  }

  #strikeOff(tx: Tx, driver: Driver): void {
    if (tx.driver(driver.id)?.socket !== driver.socket) return;
    tx.setMeta(["driver", driver.id], undefined);
    if (driver.id === DAEMON) return;
    const ids = [...tx.busyIds(driver.id), ...tx.agenda(driver.id).map((due) => due.id)];
    for (const { id, resident } of tx.readable(ids)) {
      if (!resident) continue;
      const actor = tx.edit(id);
      actor.driver = DAEMON;
      actor.epoch++;
      tx.poked.add(id);
    }
  }

  #ringAfter(tx: Tx, { id, driver }: ActorRecord): void {
    let ids = this.#rings.get(tx)?.get(driver);
    if (!ids) {
      const rung: string[] = [];
      this.#rings.set(tx, (this.#rings.get(tx) ?? new Map()).set(driver, rung));
      // If this fails, the actor stays on that driver's agenda for the next ring or start.
      tx.afterCommit.push(() => this.ring(driver, rung).catch(() => {}));
      ids = rung;
    }
    ids.push(id);
  }
}
