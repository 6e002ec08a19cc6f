import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../actor/world.ts";
import { ChidoriError, messageOf } from "../errors.ts";
import { MEMBERSHIP } from "../store/reader.ts";
import type { Store } from "../store/store.ts";
import { noteUnshipped, type Replica, type Written } from "../store/write-log.ts";
import { isConflict, type Link } from "./link.ts";
import { encodeRows, type Label, NodeLog } from "./log.ts";
import type { Membership } from "./membership.ts";
import { Sweep } from "./sweep.ts";

/** The log is swept once it has grown to this many times the store, and to some size at all. */
const GROWTH_PER_SWEEP = 3;
const SMALLEST_SWEEP = { bytes: 2 * 2 ** 20, removed: 64 };
const RETRY_AFTER_MS = 200;

class LogWasLost extends Error {}

export interface ReplicatorEvents {
  /** Another node has taken this life over. */
  fenced(): void;
  /** NATS has lost writes, so whatever else this node keeps there must be put back too. */
  restore(): Promise<void>;
  /** Another process on this store wrote these. */
  foreign(written: readonly Written[]): void;
}

/**
 * Makes each commit wait for its append to the node's log. To keep the log short, commits now and then also carry
 * the store's rows anew, and when all have gone by, what came before is purged.
 */
export class Replicator implements Replica {
  readonly membership: Membership;
  /** Resolves when the last commit has been shipped. */
  shipped: Promise<void> = Promise.resolve();
  /** When it was that the append now waiting began. */
  shippingSince: number | undefined;
  readonly #store: Store;
  readonly #link: Link;
  readonly #log: NodeLog;
  readonly #say: Log;
  readonly #events: ReplicatorEvents;
  #lastSeq = 0;
  #base = 0;
  #written: Written[] = [];
  #sweep: Sweep | undefined;
  #owesProbe = false;
  #isFirst = true;
  #refusal: ChidoriError | undefined;

  constructor(store: Store, link: Link, membership: Membership, say: Log, events: ReplicatorEvents) {
    this.membership = membership;
    this.#store = store;
    this.#link = link;
    this.#log = new NodeLog(link, membership.life);
    this.#say = say;
    this.#events = events;
  }

  /** Brings the log level with the store. False if the log has been fenced, or has gone on without this store. */
  async open(): Promise<boolean> {
    const { seq, label } = await this.#log.last();
    const { commit } = this.membership;
    if (label && (label.isFence || label.commit > commit)) return false;
    this.#lastSeq = seq;
    // The store's last commit is shipped again in any case, from its note of unshipped rows.
    if (label?.base && label.commit >= commit - 1) this.#base = label.base;
    else await this.#copyAll();
    return true;
  }

  /** From now on every commit fails. */
  refuse(why: string): void {
    this.#refusal ??= new ChidoriError("UNAVAILABLE", why, "Try again shortly.");
  }

  /** Has the next commit append even if it wrote nothing, which finds out whether the log is as it was left. */
  probe(): void {
    this.#owesProbe = true;
    this.#store.requestCommit();
  }

  prepare(own: Written[]): void {
    if (this.#refusal) throw this.#refusal;
    const { tables } = this.#store.disk;
    const foreign: Written[] = [];
    for (const { key, value } of tables.meta.scan(["unshipped"])) {
      tables.meta.remove(key);
      if (key[1] === "daemon" && !this.#isFirst) continue;
      for (const [table, at] of JSON.parse(value) as Written[]) foreign.push([table, at, tables[table].get(at)]);
    }
    this.#written = [...own, ...foreign];
    if (this.#written.length === 0) return;
    noteUnshipped(tables, "daemon", this.#written);
    tables.meta.put(MEMBERSHIP, JSON.stringify({ ...this.membership, commit: this.membership.commit + 1 }));
    if (foreign.length > 0) this.#events.foreign(foreign);
  }

  ship(): Promise<void> {
    this.#isFirst = false;
    const written = this.#written;
    if (written.length === 0 && !this.#sweep && !this.#owesProbe) return this.shipped;
    if (written.length > 0) this.membership.commit++;
    this.#owesProbe = false;
    this.shipped = this.#ship(written);
    return this.shipped;
  }

  async #ship(written: Written[]): Promise<void> {
    const { swept, since } = this.membership;
    for (const [, , value] of written) {
      since.bytes += (value?.length ?? 0) + 64;
      if (value === undefined) since.removed++;
    }
    const hasGrown = since.bytes > Math.max(SMALLEST_SWEEP.bytes, GROWTH_PER_SWEEP * swept.bytes);
    const hasShrunk =
      written.some(([table, , value]) => table === "actors" && value === undefined) &&
      since.removed > Math.max(SMALLEST_SWEEP.removed, swept.rows / 4);
    if (!this.#sweep && (hasGrown || hasShrunk)) this.#sweep = new Sweep(this.#lastSeq + 1);
    this.shippingSince = Date.now();
    try {
      if (this.#sweep) await this.#appendPage(this.#sweep, written);
      else await this.#append(written);
      if (this.#sweep) this.#store.requestCommit();
    } catch (error) {
      if (!(error instanceof LogWasLost)) throw error;
      this.#say(
        "warn",
        "NATS came back without writes that it had acknowledged. Restoring them from this node's store.",
      );
      await this.#copyAll();
      await this.#events.restore().catch((cause) => this.#say("error", messageOf(cause)));
    } finally {
      this.shippingSince = undefined;
    }
  }

  /** Until this is done the log is of no use to an heir, so no commit is shipped meanwhile. */
  async #copyAll(): Promise<void> {
    for (this.#base = 0; this.#base === 0; ) {
      try {
        this.#sweep = new Sweep(this.#lastSeq + 1);
        while (this.#sweep) await this.#appendPage(this.#sweep, []);
      } catch (error) {
        if (!(error instanceof LogWasLost)) throw error;
      }
    }
  }

  async #appendPage(sweep: Sweep, written: Written[]): Promise<void> {
    const rows = [...written, ...sweep.page(this.#store.disk.tables)];
    await this.#append(rows, sweep.isOver ? sweep.firstSeq : this.#base);
    if (!sweep.isOver) return;
    this.#sweep = undefined;
    this.membership.swept = sweep.copied;
    this.membership.since = { bytes: 0, removed: 0 };
    // If this fails, the next sweep frees the space.
    if (sweep.firstSeq > 1) this.#log.purge(sweep.firstSeq).catch(() => {});
  }

  /** `base` holds once the last part is in. */
  async #append(rows: Written[], base = this.#base): Promise<void> {
    const bytes = encodeRows(rows);
    const { capacity } = this.#link;
    const parts = Math.ceil(bytes.length / capacity);
    for (let part = 1; part <= parts; part++) {
      const label = {
        commit: this.membership.commit,
        base: part === parts ? base : this.#base,
        id: randomUUID(),
        part,
        parts,
      };
      await this.#appendPart(label, bytes.subarray((part - 1) * capacity, part * capacity));
    }
    this.#base = base;
  }

  /** Tries until NATS has it. An append that timed out may have arrived, which the next try then finds. */
  async #appendPart(label: Omit<Label, "version">, data: Uint8Array): Promise<void> {
    for (let attempt = 0; ; attempt++) {
      if (this.#refusal) throw this.#refusal;
      try {
        try {
          this.#lastSeq = await this.#log.append(this.#lastSeq, label, data);
          return;
        } catch (error) {
          if (!isConflict(error)) throw error;
        }
        const last = await this.#log.last();
        this.#lastSeq = last.seq;
        if (last.label?.id === label.id) return;
        if (!last.label?.isFence) throw new LogWasLost();
        this.refuse("This node has been fenced: another has taken its agents over.");
        this.#events.fenced();
      } catch (error) {
        if (error instanceof LogWasLost) throw error;
        if (attempt % 50 === 5) this.#say("warn", `Commits are waiting for NATS: ${messageOf(error)}`);
        await sleep(RETRY_AFTER_MS);
        if (this.#link.isUp && attempt % 5 === 1) await this.#link.ensureStreams().catch(() => {});
      }
    }
  }
}
