// Everything that is derived from actor records, kept in step with them.
import { type ActorKind, type ActorRecord, type ActorStatus, isSettled } from "../protocol/actor.ts";
import type { Key, Tables } from "./disk.ts";
import { sharesOf } from "./totals.ts";

/** The agenda's `when` for an actor with work in hand. */
export const BUSY = -1;

/** Roots are listed by kind, with runs that are not sessions apart. */
export type Rack = ActorKind | "unlisted";

/** The statuses that flip with every message share one place in a rack. */
export const shelfOf = (status: ActorStatus): string => (isSettled(status) || status === "paused" ? status : "active");

/** The fields of a record that index rows and commit events compare. Each is replaced, never changed in place. */
export type Indexed = Pick<
  ActorRecord,
  | "status"
  | "since"
  | "usage"
  | "toolCalls"
  | "restarts"
  | "session"
  | "driver"
  | "busy"
  | "dueAt"
  | "program"
  | "settings"
  | "nextProgram"
  | "formerPrograms"
>;

export const indexedOf = (actor: ActorRecord): Indexed => ({ ...actor });

export const programsOf = ({ program, nextProgram, formerPrograms = [] }: Indexed): string[] => [
  program,
  ...(nextProgram ? [nextProgram] : []),
  ...formerPrograms.map((former) => former.program),
];

/** Updates the indexes for one transaction's records. Counters are summed, and written once by `finish`. */
export class Indexer {
  readonly #tables: Tables;
  readonly #deltas = new Map<string, number>();

  constructor(tables: Tables) {
    this.#tables = tables;
  }

  /** `was` is undefined for a new actor, and `now` for a removed one. */
  update(actor: ActorRecord, was: Indexed | undefined, now: Indexed | undefined): void {
    const { agenda } = this.#tables;
    const { id, kind } = actor;
    const moved = was?.driver !== now?.driver;
    if (was?.busy && (moved || !now?.busy)) agenda.remove([was.driver, BUSY, id]);
    if (now?.busy && (moved || !was?.busy)) agenda.put([now.driver, BUSY, id], "");
    if (moved || was?.dueAt !== now?.dueAt) {
      if (was?.dueAt !== undefined) agenda.remove([was.driver, was.dueAt, id]);
      if (now?.dueAt !== undefined) agenda.put([now.driver, now.dueAt, id], "");
    }
    if (was?.status !== now?.status || was?.session !== now?.session) {
      this.#reshelve(actor, was, now);
      if (was) this.count(["status", kind, was.status], -1);
      if (now) this.count(["status", kind, now.status], 1);
    }
    const settles = (was && isSettled(was.status)) || (now && isSettled(now.status));
    if (settles || was?.usage !== now?.usage || was?.toolCalls !== now?.toolCalls) {
      for (const [key, share] of was ? sharesOf(actor, was) : []) this.count(key, -share);
      for (const [key, share] of now ? sharesOf(actor, now) : []) this.count(key, share);
    }
    if (
      was?.program !== now?.program ||
      was?.settings !== now?.settings ||
      was?.nextProgram !== now?.nextProgram ||
      was?.formerPrograms !== now?.formerPrograms
    ) {
      for (const address of was ? [was.settings, ...programsOf(was)] : []) this.count(["uses", address], -1);
      for (const address of now ? [now.settings, ...programsOf(now)] : []) this.count(["uses", address], 1);
    }
  }

  count(key: Key, delta: number): void {
    if (delta === 0) return;
    const name = key.join("\t");
    this.#deltas.set(name, (this.#deltas.get(name) ?? 0) + delta);
  }

  finish(): void {
    const { counters } = this.#tables;
    for (const [name, delta] of this.#deltas) {
      if (delta === 0) continue;
      const key = name.split("\t");
      counters.put(key, String(Number(counters.get(key) ?? 0) + delta));
    }
  }

  #reshelve({ id, kind, parent, ordinal }: ActorRecord, was: Indexed | undefined, now: Indexed | undefined): void {
    // A child is listed beside the roots while it is paused, so that every open question can be found.
    if (parent && was?.status === "paused") this.#tables.roots.remove([kind, "paused", id]);
    if (parent && now?.status === "paused") this.#tables.roots.put([kind, "paused", id], "");
    const keyOf = ({ status, session }: Indexed): Key =>
      parent
        ? [parent, isSettled(status) ? "settled" : "live", ordinal]
        : [session?.unlisted ? "unlisted" : kind, shelfOf(status), id];
    const from = was && keyOf(was);
    const to = now && keyOf(now);
    if (from?.[0] === to?.[0] && from?.[1] === to?.[1]) return;
    const table = parent ? this.#tables.children : this.#tables.roots;
    if (from) table.remove(from);
    if (to) table.put(to, parent ? id : "");
  }
}
