// The first part of a journal, as the start of a new run.
import { SPAWNING_CALLS } from "../protocol/actor.ts";
import { applyRewinds, type Call, type Entry } from "../protocol/journal.ts";
import { isObject } from "../protocol/json.ts";
import { resultOf } from "../records/record.ts";
import { Recorder } from "../records/recorder.ts";

/** A journal that replays the calls up to `lastSeq` as they went, and leaves the rest to be made afresh. */
export function journalUntil(entries: readonly Entry[], lastSeq: number): Entry[] {
  const journal: Entry[] = [];
  let past = false;
  for (const entry of applyRewinds(entries).standing) {
    past ||= entry.is === "call" && entry.seq > lastSeq;
    if (entry.is === "begin") journal.push({ ...entry, generation: 0 });
    else if (entry.is === "call" && entry.seq <= lastSeq) journal.push(entry);
    // The new run's mailbox never held the message.
    else if (entry.is === "settle" && entry.seq <= lastSeq) journal.push({ ...entry, mail: undefined });
    // Once a call has been dropped, later timers and the outcomes of enclosing calls may depend on it.
    else if ((entry.is === "tick" || entry.is === "return") && !past) journal.push(entry);
  }
  return journal;
}

/**
 * The first spawn in a journal whose actor it does not see to an end. A new run that starts from this journal would
 * not have that actor, since replay spawns nothing.
 */
export function unfinishedSpawn(journal: readonly Entry[]): Call | undefined {
  const live = new Map<unknown, Call>();
  for (const finished of new Recorder().take(journal)) {
    const call = finished.call[1];
    const { value } = resultOf(finished);
    if (!isObject(value)) continue;
    const joined = call.fn === "join_actor" || call.fn === "stop_actor";
    if (SPAWNING_CALLS.includes(call.fn)) live.set(value.pid, call);
    else if (joined && value.status !== "running" && value.status !== "paused") live.delete(value.pid);
  }
  return live.values().next().value;
}
