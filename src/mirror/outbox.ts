// What the store remembers of the mirror. A run is marked as due in the very commit that changes it, so no crash
// can leave a change that nobody will copy.
import type { Reader } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";

export interface Due {
  /** Rises with each change. It follows the clock, so that it goes on rising when a run moves to another store. */
  revision: number;
  /** When the oldest change that has not been copied was made. */
  since: number;
}

/** How much of an actor the mirror has. */
export interface ActorCursor {
  recordHash: string;
  /** That of its journal's first entry, which changes when the journal is begun afresh. */
  generation: number;
  chunks: number;
  entries: number;
}

/** How much of a run the mirror has. */
export interface Cursor {
  revision: number;
  /** Absent when the next copy must be whole. */
  chain?: {
    mirror: string;
    last: string;
    wholeChars: number;
    deltaChars: number;
    deltas: number;
    actors: Record<string, ActorCursor>;
  };
}

// Rows under "mirror" are not replicated: in a cluster, each node has its own.
const DUE = ["mirror", "due"];
const CURSOR = ["mirror", "cursor"];
const MIRROR = ["mirror", "label"];

export const dueOf = (store: Reader, runId: string) => store.meta<Due>([...DUE, runId]);
export const cursorOf = (store: Reader, runId: string) => store.meta<Cursor>([...CURSOR, runId]);
export const setCursor = (tx: Tx, runId: string, cursor: Cursor | undefined) => tx.setMeta([...CURSOR, runId], cursor);

/** In order of id. */
export const dueRuns = (store: Reader, limit?: number, after?: string): (Due & { runId: string })[] =>
  store.tables.meta
    .scan(DUE, { limit, after: after === undefined ? undefined : [...DUE, after] })
    .map(({ key, value }) => ({ runId: String(key[2]), ...JSON.parse(value) }));

function markDue(tx: Tx, runId: string): void {
  const due = dueOf(tx, runId);
  const revision = Math.max(tx.now, ((due ?? cursorOf(tx, runId))?.revision ?? 0) + 1);
  tx.setMeta([...DUE, runId], { revision, since: due?.since ?? tx.now } satisfies Due);
}

/** Marks every run that a transaction has changed, and forgets those that it removed. */
export function markChanges(tx: Tx): void {
  for (const runId of new Set(tx.changes.values().map(({ actor }) => actor.root))) {
    if (!tx.changes.get(runId)?.removed) markDue(tx, runId);
    else forget(tx, runId);
  }
}

export function forget(tx: Tx, runId: string): void {
  tx.setMeta([...DUE, runId], undefined);
  setCursor(tx, runId, undefined);
}

export const hasMet = (store: Reader, mirror: string): boolean => store.meta(MIRROR) === mirror;

/** A mirror that is new to this store is owed every unfinished run, even one that will sleep for a month. */
export function meet(tx: Tx, mirror: string): void {
  const statuses = ["running", "waiting", "paused", "restarting"] as const;
  for (const runId of tx.rootIds(["run", "unlisted", "agent", "supervisor"], statuses, 2 ** 31)) markDue(tx, runId);
  tx.setMeta(MIRROR, mirror);
}

/** Notes a finished copy, which built on `from` and was read from the store at `readAt`. */
export function markCopied(tx: Tx, runId: string, from: Cursor | undefined, to: Cursor, readAt: number): void {
  if (!tx.actor(runId)) return;
  const current = cursorOf(tx, runId);
  if (current?.revision !== from?.revision || current?.chain?.last !== from?.chain?.last) {
    // Another process copied it meanwhile, and either may have removed what the other built on.
    setCursor(tx, runId, { revision: Math.max(to.revision, current?.revision ?? 0) });
    markDue(tx, runId);
    return;
  }
  setCursor(tx, runId, to);
  const due = dueOf(tx, runId);
  tx.setMeta([...DUE, runId], due && due.revision > to.revision ? { ...due, since: readAt } : undefined);
}
