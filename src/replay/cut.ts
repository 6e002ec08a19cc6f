// The first part of a journal, as the start of a new run.
import { pidOf, type RunImage } from "../protocol/actor.ts";
import { applyRewinds, type Call, type Entry, isEvent } from "../protocol/journal.ts";
import { beginOf, heritageOf, programOf, rootOf } from "../records/image.ts";
import { endingsOf, familyOf, spawnsOf, startedAfresh } from "./family.ts";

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
 * The first spawn in a journal whose actor it does not see to an end. A new run that starts from this journal alone
 * would not have that actor.
 */
export function unfinishedSpawn(journal: readonly Entry[]): Call | undefined {
  const journals = new Map([["run", [...journal]]]);
  const endings = endingsOf(journals);
  return spawnsOf(journals).find(({ members }) => !endings.has(members[0]?.pid as string))?.call;
}

/** What a new run needs to be the run in `image` as it stood when the root's call `lastSeq` had settled. */
export function forkOf(image: RunImage, lastSeq: number) {
  const { record, entries } = rootOf(image);
  const journal = journalUntil(entries, lastSeq);
  const isWhole = lastSeq === Number.POSITIVE_INFINITY;
  const untilMs = isWhole ? lastSeq : journal.reduce((latest, { at }) => Math.max(latest, at), 0);
  const descendants = image.actors.filter((actor) => actor.record.parent);
  const actorJournals = Object.fromEntries(
    descendants.map((actor) => {
      const whole = journalUntil(actor.entries, Number.POSITIVE_INFINITY);
      const past = whole.findIndex((entry, index) => index > 0 && isEvent(entry) && entry.at > untilMs);
      return [pidOf(actor.record), whole.slice(0, past < 0 ? undefined : past)];
    }),
  );
  const { spawns, endings } = familyOf(new Map([...Object.entries(actorJournals), ["run", journal]]));
  const live = new Set(["run"]);
  for (const { spawner, members } of spawns) {
    if (live.has(spawner) && !endings.has(members[0]?.pid as string)) for (const { pid } of members) live.add(pid);
  }
  const { limitUsd: usd, limitTokens: tokens } = record.budget ?? {};
  return {
    request: {
      ...heritageOf(image, record),
      code: { program: programOf(image, record.program), objects: image.objects },
      input: beginOf(journal)?.input ?? null,
      budget: record.budget && { usd, tokens },
      journal,
      actorJournals,
    },
    /** A live actor whose journal no longer reaches back to its spawn. */
    forgetful: descendants.find((actor) => live.has(pidOf(actor.record)) && startedAfresh(actor.entries))?.record,
  };
}
