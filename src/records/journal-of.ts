// From call records back to a journal.
import { ChidoriError } from "../errors.ts";
import { runSeq } from "../protocol/actor.ts";
import { LOCAL_CALLS } from "../protocol/checks.ts";
import type { Begin, Call, Entry, Result } from "../protocol/journal.ts";
import type { Json } from "../protocol/json.ts";
import { type CallRecord, ordinalOf, type Placed, type Placement, readPlacement } from "./record.ts";
import { isEntry, recordFault } from "./shapes.ts";

/** A checked record, with the journal entries in its `replay` string if it has one. */
export interface ReadRecord {
  record: CallRecord;
  own?: Placed[];
  context?: Placed[];
}

/** Checks a record from outside. `refuse` is given the end of a sentence about it. */
export function readRecord(value: unknown, refuse: (fault: string) => Error): ReadRecord {
  const fault = recordFault(value);
  if (fault) throw refuse(fault);
  const record = value as CallRecord;
  if (!record.replay) return { record };
  const placement = readPlacement(record.replay);
  const own = placement ? entriesOf(record, placement) : [];
  const context = placement?.context ?? [];
  if (!placement || ![...own, ...context].every(([, entry]) => isEntry(entry)) || !context.every(isContext)) {
    throw refuse('has a "replay" string that is damaged or from a newer Chidori');
  }
  return { record, own, context };
}

const isContext = ([, { is }]: Placed): boolean => is === "begin" || is === "tick" || is === "settle" || is === "call";

/**
 * The journals behind `records`, for a new run to replay: the root's, and each descendant's by pid. Records that are
 * not valid are refused as `INVALID`.
 */
export function journalsOf(input: Json, records: readonly unknown[], now = Date.now()) {
  const read = records.map((value, index) =>
    readRecord(value, (fault) => new ChidoriError("INVALID", `Call record ${index + 1} ${fault}.`)),
  );
  const byOrdinal = Map.groupBy(read, ({ record }) => ordinalOf(record.seq));
  const actorJournals: Record<string, Entry[]> = Object.fromEntries(
    [...byOrdinal].flatMap(([ordinal, own]) => {
      const pid = ordinal > 0 && own[0]?.record.owner;
      return pid ? [[pid, rebuildJournal(null, own, [], now)]] : [];
    }),
  );
  return { journal: rebuildJournal(input, byOrdinal.get(0) ?? [], [], now), actorJournals };
}

/** The root's alone. */
export const journalOf = (input: Json, records: readonly unknown[], now?: number): Entry[] =>
  journalsOf(input, records, now).journal;

/** One actor's journal from its records and any `others` of its events that are known. It has no rewind and no end. */
export function rebuildJournal(input: Json, read: ReadRecord[], others: Placed[], now: number): Entry[] {
  const sorted = read.toSorted((a, b) => a.record.seq - b.record.seq);
  const twice = sorted.find(({ record }, index) => record.seq === sorted[index - 1]?.record.seq);
  if (twice) throw new ChidoriError("INVALID", `Two call records have seq ${twice.record.seq}.`);

  const context = [...new Map([...others, ...sorted.flatMap(({ context = [] }) => context)])];
  const entries = sorted.every(({ own }) => own) ? inRecordedOrder(sorted, context) : inSeqOrder(sorted, now);
  const recorded = context.map(([, entry]) => entry).find((entry) => entry.is === "begin");
  const seed = crypto.randomUUID().replaceAll("-", "");
  const begin: Begin = { is: "begin", at: entries[0]?.at ?? now, seed, ...recorded, input, generation: 0 };

  let clock = begin.at;
  const journal: Entry[] = [begin];
  for (const entry of entries) {
    clock = Math.max(clock, entry.at);
    // The new run's mailbox never held the message, so a rewind has nothing to put back.
    const { mail: _, ...rest } = entry as Entry & { mail?: number };
    journal.push({ ...rest, at: clock });
  }
  return journal;
}

function inRecordedOrder(read: ReadRecord[], context: Placed[]): Entry[] {
  const own = read.flatMap(({ own = [] }) => own);
  const taken = new Set(own.map(([position]) => position));
  const placed = [...own, ...context.filter(([position]) => !taken.has(position))].sort(([a], [b]) => a - b);
  const made = new Set<number>();
  return placed
    .map(([, entry]) => entry)
    .filter((entry) => {
      if (entry.is === "call") return !made.has(entry.seq) && made.add(entry.seq);
      return entry.is === "tick" || ((entry.is === "settle" || entry.is === "return") && made.has(entry.seq));
    });
}

/** Without `replay` strings all that is known is the order of the calls, so each settles before the next. */
function inSeqOrder(read: ReadRecord[], now: number): Entry[] {
  const parents = new Set(read.map(({ record }) => record.parent_seq));
  const entries: Entry[] = [];
  for (const { record } of read) {
    const at = record.timestamp ? Date.parse(record.timestamp) : (entries.at(-1)?.at ?? now);
    const call = callOf(record, at);
    const { seq } = call;
    if (LOCAL_CALLS.has(call.fn)) entries.push({ ...call, outcome: resultIn(record) });
    else if (parents.has(record.seq) || (call.fn === "call_agent" && !record.error)) {
      // Its body runs again, and gives the outcome afresh.
      entries.push({ ...call, encloses: true }, { is: "settle", at, seq });
    } else entries.push(call, { is: "settle", at: at + (record.duration_ms ?? 0), seq, ...resultIn(record) });
  }
  return entries;
}

function entriesOf(record: CallRecord, placement: Placement): Placed[] {
  const { call: start, end, encloses, yields, mail } = placement;
  const call: Call = { ...callOf(record, start[1]), ...(encloses && { encloses }), ...(yields && { yields }) };
  const result = resultIn(record, placement);
  if (!end) return [[start[0], { ...call, outcome: result }]];
  const ending = { at: end[1], seq: call.seq, ...result, ...(mail !== undefined && { mail }) };
  return [
    [start[0], call],
    [end[0], placement.returned ? { is: "return", ...ending } : { is: "settle", ...ending }],
  ];
}

function callOf(record: CallRecord, at: number): Call {
  const ordinal = ordinalOf(record.seq);
  const base = runSeq({ ordinal }, 0);
  const parent = record.parent_seq && ordinalOf(record.parent_seq) === ordinal ? record.parent_seq - base : undefined;
  const { function: fn, args = null } = record;
  return { is: "call", at, seq: record.seq - base, ...(parent && { parent }), fn, args };
}

function resultIn(record: CallRecord, placement: Partial<Placement> = {}): Result {
  const { result: value = null, error, token_usage: tokens, args } = record;
  const { transient, costUsd } = placement;
  const result: Result = { ...(transient && { transient }) };
  if (value !== null || !(placement.empty ?? (!placement.call && typeof error === "string"))) result.value = value;
  if (typeof error === "string") result.error = error;
  if (tokens) {
    const { cache_creation_tokens: created, cache_read_tokens: read } = tokens;
    result.usage = {
      model: placement.model ?? String((args as { model?: Json } | null)?.model ?? "unknown"),
      inputTokens: tokens.input_tokens,
      outputTokens: tokens.output_tokens,
      ...(typeof created === "number" && { cacheCreationTokens: created }),
      ...(typeof read === "number" && { cacheReadTokens: read }),
      ...(costUsd !== undefined && { costUsd }),
    };
  }
  return result;
}
