// Where to wind a journal back to. These are pure functions of the entries that stand.
import { applyRewinds, type Call, type Entry, type Settle } from "../protocol/journal.ts";

export interface Cut {
  /** How many entries stay. */
  keep: number;
  /** Calls among those that are to be made again. */
  redo: number[];
}

const READS_MAILBOX = new Set(["signal", "signal_any", "receive", "poll_signal"]);

const isHostCall = (entry: Entry): entry is Call => entry.is === "call" && !entry.outcome;
const hasFailed = (settle: Settle): boolean => settle.error !== undefined || settle.transient === true;

function settlesOf(journal: readonly Entry[]): Map<number, Settle> {
  const settles = new Map<number, Settle>();
  for (const entry of journal) if (entry.is === "settle") settles.set(entry.seq, entry);
  return settles;
}

/** Calls that rejected or met an outage, after which the program began no host call that went well. */
export function trailingFailedCalls(journal: readonly Entry[]): Cut | undefined {
  const settles = settlesOf(journal);
  const lastGood = journal.findLastIndex((entry) => {
    const settle = isHostCall(entry) && settles.get(entry.seq);
    return settle && !hasFailed(settle);
  });
  const failed = journal.filter(
    (entry, index): entry is Settle => index > lastGood && entry.is === "settle" && hasFailed(entry),
  );
  const keep = failed[0] ? journal.indexOf(failed[0]) : journal.length;
  // What failed only after the handler had ended did not end it.
  return keep < beforeEnd(journal).keep ? { keep, redo: failed.map((settle) => settle.seq) } : undefined;
}

/** Those calls or, without any, a failed `callAgent` or tool file that the program ended on, with its children. */
export const trailingFailures = (journal: readonly Entry[]): Cut | undefined =>
  trailingFailedCalls(journal) ?? failedEnclosure(journal);

function failedEnclosure(journal: readonly Entry[]): Cut | undefined {
  const settles = settlesOf(journal);
  const last = journal.findLast((entry) => entry.is === "return");
  const opening = last?.error === undefined ? undefined : settles.get(last.seq);
  if (!opening) return undefined;
  const keep = journal.indexOf(opening);
  const inside = new Set([opening.seq]);
  for (const entry of journal.slice(keep)) {
    if (entry.is !== "call") continue;
    // A message that was taken would be lost with the call that took it.
    if (settles.get(entry.seq)?.mail !== undefined) return undefined;
    if (entry.parent !== undefined && inside.has(entry.parent)) inside.add(entry.seq);
    else if (!entry.outcome && settles.has(entry.seq)) return undefined;
  }
  return { keep, redo: [opening.seq] };
}

/** The index of the message that the program was handling when it ended: it has not read its mailbox since. */
export function lastMessage(journal: readonly Entry[]): number | undefined {
  const index = journal.findLastIndex(
    (entry) =>
      (entry.is === "settle" && entry.mail !== undefined) || (isHostCall(entry) && READS_MAILBOX.has(entry.fn)),
  );
  return journal[index]?.is === "settle" ? index : undefined;
}

/** Cuts just before a message, whose wait is made again. */
export const beforeMessage = (journal: readonly Entry[], index: number): Cut => ({
  keep: index,
  redo: [(journal[index] as Settle).seq],
});

/** Cuts only the handler's end, if there is one. */
export function beforeEnd(journal: readonly Entry[]): Cut {
  const end = journal.findLastIndex((entry) => entry.is === "end");
  return { keep: end < 0 ? journal.length : end, redo: [] };
}

/** A journal from elsewhere, as a new life can start from it: with no end, and no call that nobody is performing. */
export function transplanted(entries: readonly Entry[]): Entry[] {
  const { standing } = applyRewinds(entries);
  const settled = new Set(standing.flatMap((entry) => (entry.is === "settle" ? [entry.seq] : [])));
  return standing.filter((entry) => entry.is !== "end" && !(isHostCall(entry) && !settled.has(entry.seq)));
}

/** What must outlive a cut: the results of calls that stay, so that none is paid for twice. */
export function survivorsOf(journal: readonly Entry[], { keep, redo }: Cut): Entry[] {
  const staying = new Set(journal.slice(0, keep).flatMap((entry) => (entry.is === "call" ? [entry.seq] : [])));
  for (const seq of redo) staying.delete(seq);
  return journal.slice(keep).filter((entry) => entry.is === "settle" && staying.has(entry.seq));
}
