import { ChidoriError, messageOf } from "../errors.ts";
import {
  type ActorKind,
  type ActorRecord,
  type ActorStatus,
  type DeadLetter,
  isSettled,
  type Message,
} from "../protocol/actor.ts";
import type { Begin, End, Entry } from "../protocol/journal.ts";
import type { Json } from "../protocol/json.ts";
import { decodeChunk } from "./chunks.ts";
import type { Key, Row, Tables } from "./disk.ts";
import { BUSY, type Rack, shelfOf } from "./indexes.ts";
import { keyPart, keyPrefix } from "./keys.ts";
import type { Objects } from "./objects.ts";

export interface Mail extends Message {
  seq: number;
}

export type MemoryEntry = { key: string; value: Json };

/** A process that has said that it drives actors. It is alive while its socket accepts. */
export interface Driver {
  id: string;
  /** Its name alone, so that a copy of the store does not lead to the processes of the original. */
  socket: string;
  pid: number;
}

/** How many actors there are of each kind and status, and how many unread messages and dead letters. */
export interface Census {
  actors: { kind: ActorKind; status: ActorStatus; count: number }[];
  mail: number;
  deadLetters: number;
}

/** The scopes of names. A child actor's name has its root's id for a scope. */
export const AGENT_NAMES = "agent";
export const SESSION_NAMES = "session";

/** Where a clustered store says which cluster and node it belongs to. */
export const MEMBERSHIP = ["membership"];

const damaged = (what: string, cause: string): ChidoriError =>
  new ChidoriError("DAMAGED", `${what} is damaged: ${cause}.`, "Restore the store from a backup to recover it.");

function parsed<T>(text: string | undefined, what: string): T | undefined {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw damaged(what, messageOf(error));
  }
}

const values = <T>(rows: Row[], what: string): T[] => rows.map((row) => parsed(row.value, what) as T);

/** For work that goes on without a damaged row, so that the damage stays with the run that has it. */
export function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof ChidoriError && error.code === "DAMAGED") return undefined;
    throw error;
  }
}

/** Reads the store: as committed, or inside a transaction as it stands. */
export class Reader {
  readonly tables: Tables;
  readonly objects: Objects;

  constructor(tables: Tables, objects: Objects) {
    this.tables = tables;
    this.objects = objects;
  }

  /** The store is a node's of a cluster. */
  get isClustered(): boolean {
    return this.tables.meta.has(MEMBERSHIP);
  }

  actor(id: string): ActorRecord | undefined {
    return id === "" ? undefined : parsed(this.tables.actors.get([keyPart(id)]), `The record of ${id}`);
  }

  /** The records that exist and are not damaged. */
  readable(ids: readonly string[]): ActorRecord[] {
    return ids.flatMap((id) => unlessDamaged(() => this.actor(id)) ?? []);
  }

  /** An actor that is known to exist. */
  require(id: string): ActorRecord {
    const actor = this.actor(id);
    if (!actor) throw new ChidoriError("NOT_FOUND", `There is no run ${id}.`);
    return actor;
  }

  named(scope: string, name: string): ActorRecord | undefined {
    const id = this.tables.names.get([scope, keyPart(name)]);
    return id === undefined ? undefined : this.actor(id);
  }

  /** In order of birth. */
  childIds(id: string, which: "live" | "settled", limit?: number): string[] {
    return this.tables.children.scan([id, which], { limit }).map((row) => row.value);
  }

  /** An actor and its descendants, each after its parent. */
  family(id: string, which: "live" | "all" = "all"): ActorRecord[] {
    const top = this.require(id);
    if (top.liveChildren === undefined) return [top];
    // A paused branch outlives its parent, so it may lie under a settled one.
    const searchesSettled = which === "all" || !!this.require(top.root).spawned?.branches;
    const family = [top];
    for (const { id: parent, liveChildren } of family) {
      if (liveChildren === undefined) continue;
      const ids = [...this.childIds(parent, "live"), ...(searchesSettled ? this.childIds(parent, "settled") : [])];
      for (const child of this.readable(ids)) family.push(child);
    }
    return which === "all" ? family : family.filter((member) => member === top || !isSettled(member.status));
  }

  /** Up to `limit` roots older than `before`, newest first. Some may have another status of the same shelf. */
  rootIds(racks: readonly Rack[], statuses: readonly ActorStatus[], limit: number, before?: string): string[] {
    const shelves = racks.flatMap((rack) => [...new Set(statuses.map(shelfOf))].map((shelf) => [rack, shelf]));
    const scan = (shelf: Key): Row[] =>
      this.tables.roots.scan(shelf, { reverse: true, limit, after: before ? [...shelf, keyPart(before)] : undefined });
    const ids = shelves.flatMap(scan).map((row) => String(row.key[2]));
    return ids.sort().reverse().slice(0, limit);
  }

  chunk(id: string, index: number): Entry[] {
    return this.#decode(id, index, this.tables.journal.get([id, index]));
  }

  journal({ id, chunks }: ActorRecord): Entry[] {
    const entries: Entry[] = [];
    for (let index = 0; index < chunks; index++) for (const entry of this.chunk(id, index)) entries.push(entry);
    return entries;
  }

  begin(actor: ActorRecord): Begin {
    return this.chunk(actor.id, 0)[0] as Begin;
  }

  /** How a completed or failed actor's handler ended, if it did. */
  end(actor: ActorRecord): End | undefined {
    for (let index = actor.chunks - 1; index >= 0; index--) {
      const last = this.chunk(actor.id, index).findLast(({ is }) => is === "end" || is === "rewind");
      if (last) return last.is === "end" ? last : undefined;
    }
    return undefined;
  }

  /** The oldest unread message called `name`, past position `afterSeq`. */
  firstMail(id: string, name: string, afterSeq = 0): Mail | undefined {
    const prefix = [id, keyPart(name)];
    const [row] = this.tables.mail.scan(prefix, { after: [...prefix, afterSeq], limit: 1 });
    return row && parsed(row.value, `Message ${row.key[2]} to ${id}`);
  }

  /** Every unread message that is not damaged, oldest first. */
  mail({ id, mailCount }: ActorRecord): Mail[] {
    const rows = mailCount === 0 ? [] : this.tables.mail.scan([id]);
    const mail = rows.flatMap((row) => unlessDamaged(() => parsed<Mail>(row.value, "A message")) ?? []);
    return mail.sort((a, b) => a.seq - b.seq);
  }

  /** The actors for which `driver` has work in hand. */
  busyIds(driver: string, limit?: number): string[] {
    return this.tables.agenda.scan([driver, BUSY], { limit }).map((row) => String(row.key[2]));
  }

  /** What `driver` must look at, soonest first. */
  agenda(driver: string, limit?: number): { id: string; dueAt: number }[] {
    const rows = this.tables.agenda.scan([driver], { after: [driver, BUSY / 2], limit });
    return rows.map(({ key }) => ({ id: String(key[2]), dueAt: Number(key[1]) }));
  }

  driver(id: string): Driver | undefined {
    return this.meta(["driver", id]);
  }

  drivers(): Driver[] {
    return values(this.tables.meta.scan(["driver"]), "The list of drivers");
  }

  meta<T>(key: Key): T | undefined {
    return parsed(this.tables.meta.get(key), `The store's ${key[0]}`);
  }

  memory(namespace: string, key: string): MemoryEntry | undefined {
    return parsed(this.tables.memory.get([keyPart(namespace), `.${keyPart(key)}`]), `The memory ${key}`);
  }

  /** Sorted by key. */
  memories(namespace: string, prefix: string): MemoryEntry[] {
    const space = keyPart(namespace);
    // Half of a surrogate pair is escaped unlike the whole, so it cannot narrow the scan.
    const start = `.${keyPrefix(prefix.isWellFormed() ? prefix : "")}`;
    const found: Row[] = [];
    const exact = this.tables.memory.get([space, start]);
    if (exact !== undefined) found.push({ key: [space, start], value: exact });
    for (let after: Key = [space, start], limit = 8; ; limit *= 4) {
      const page = this.tables.memory.scan([space], { after, limit });
      const matching = page.filter((row) => String(row.key[1]).startsWith(start));
      for (const row of matching) found.push(row);
      if (matching.length < limit) break;
      after = (page.at(-1) as Row).key;
    }
    const entries = values<MemoryEntry>(found, `A memory in ${namespace}`).filter((entry) =>
      entry.key.startsWith(prefix),
    );
    return entries.sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  deadLetter(id: string): DeadLetter | undefined {
    return id === "" ? undefined : parsed(this.tables.deadLetters.get([keyPart(id)]), `The dead letter ${id}`);
  }

  /** Oldest first. */
  deadLetters(limit: number, after?: string): DeadLetter[] {
    const rows = this.tables.deadLetters.scan([], { limit, after: after ? [keyPart(after)] : undefined });
    return values(rows, "A dead letter");
  }

  census(): Census {
    const { counters } = this.tables;
    return {
      actors: counters
        .scan(["status"])
        .map(({ key, value }) => ({ kind: key[1] as ActorKind, status: key[2] as ActorStatus, count: Number(value) })),
      mail: Number(counters.get(["total", "mail"]) ?? 0),
      deadLetters: Number(counters.get(["total", "deadLetters"]) ?? 0),
    };
  }

  #decode(id: string, index: number, chunk: string | undefined): Entry[] {
    try {
      if (chunk === undefined) throw new Error("it is missing");
      return decodeChunk(chunk, this.tables.blobs);
    } catch (error) {
      throw damaged(`Part ${index + 1} of the journal of ${id}`, messageOf(error));
    }
  }
}
