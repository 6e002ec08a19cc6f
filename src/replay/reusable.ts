import { SPAWNING_CALLS } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";
import type { Program } from "../protocol/program.ts";
import { resultOf } from "../records/record.ts";
import { Recorder } from "../records/recorder.ts";
import { journalUntil, unfinishedSpawn } from "./cut.ts";
import { type DryReplayRequest, dryReplay } from "./dry-replay.ts";
import { changedFiles, changedModules, isCode } from "./source-changes.ts";

/** The calls whose recorded outcome came from a file that `after` has changed, and that replay does not run again. */
export function staleFunctions(before: Program, after: Program): string[] {
  return [
    ...(changedFiles(before, after).every(isCode) ? [] : ["template"]),
    ...(changedModules(before, after).some((ref) => ref !== after.entry) ? [...SPAWNING_CALLS, "branch"] : []),
  ];
}

/**
 * As much of a journal as a new run of the code in `request` can start from: all that comes before the first call that
 * diverges, failed, or has one of the `stale` functions.
 */
export async function reusableJournal(request: DryReplayRequest, stale: readonly string[] = []): Promise<Entry[]> {
  const recorder = new Recorder();
  recorder.take(request.entries);
  const spoilt = recorder
    .finished()
    .find((finished) => resultOf(finished).error !== undefined || stale.includes(finished.call[1].fn));
  const lastSeq = (spoilt?.call[1].seq ?? Number.POSITIVE_INFINITY) - 1;
  return matchingJournal({ ...request, entries: journalUntil(request.entries, lastSeq) });
}

/** The same, keeping the calls that failed. */
export async function matchingJournal(request: DryReplayRequest): Promise<Entry[]> {
  let journal = journalUntil(request.entries, Number.POSITIVE_INFINITY);
  const { difference } = await dryReplay({ ...request, entries: journal });
  if (difference && "at_seq" in difference) journal = journalUntil(journal, difference.at_seq - 1);
  for (let spawn = unfinishedSpawn(journal); spawn; spawn = unfinishedSpawn(journal)) {
    journal = journalUntil(journal, spawn.seq - 1);
  }
  return journal;
}
