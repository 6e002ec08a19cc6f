// A call record is how clients and run directories see one finished call. Its `replay` string holds what the visible
// keys leave out, so that the journal entries behind it can be had back exactly.
import { type ActorRecord, runSeq } from "../protocol/actor.ts";
import type { Call, Entry, Result, Return, Settle, Usage } from "../protocol/journal.ts";
import { isObject, type Json } from "../protocol/json.ts";

export interface TokenUsage {
  input_tokens: number;
  output_tokens: number;
  cache_creation_tokens?: number;
  cache_read_tokens?: number;
}

export interface CallRecord {
  seq: number;
  parent_seq?: number;
  /** The pid of the actor or branch that made the call. Absent for the root. */
  owner?: string;
  function: string;
  args: Json;
  result: Json;
  duration_ms: number;
  timestamp: string;
  token_usage?: TokenUsage;
  error?: string;
  replay?: string;
}

/** An entry with its index in the journal, counting abandoned entries and rewinds. */
export type Placed<E extends Entry = Entry> = [position: number, entry: E];

/** A call with the entry that holds its outcome. For a local call the two are one. */
export interface FinishedCall {
  call: Placed<Call>;
  end: Placed<Call | Settle | Return>;
  /** Entries near it that replay needs and that have no record: the start, timer firings, bodies being let go. */
  context: Placed[];
}

/** Whose records these are. */
export interface Owner {
  ordinal: number;
  pid?: string;
  /** The run's number for the call that spawned it. */
  spawnedBy?: number;
}

export const ROOT: Owner = { ordinal: 0 };

/** The contents of a `replay` string. */
export interface Placement {
  /** The position and clock of the call, and of its end unless it was local. */
  call: [number, number];
  end?: [number, number];
  encloses?: true;
  returned?: true;
  yields?: true;
  /** The outcome had no value, as opposed to null. */
  empty?: true;
  transient?: true;
  mail?: number;
  model?: string;
  costUsd?: number;
  context?: Placed[];
}

const REPLAY_PREFIX = "1.";

export const resultOf = ({ end: [, end] }: FinishedCall): Result => (end.is === "call" ? (end.outcome ?? {}) : end);

/** Which actor of a run a record's `seq` belongs to. */
export const ordinalOf = (seq: number): ActorRecord["ordinal"] => Math.floor(seq / runSeq({ ordinal: 1 }, 0));

export function recordOf(finished: FinishedCall, owner: Owner): CallRecord {
  const call = finished.call[1];
  const { value = null, error, usage } = resultOf(finished);
  const parent = call.parent === undefined ? owner.spawnedBy : runSeq(owner, call.parent);
  return {
    seq: runSeq(owner, call.seq),
    ...(parent !== undefined && { parent_seq: parent }),
    ...(owner.pid !== undefined && { owner: owner.pid }),
    function: call.fn,
    args: call.args ?? null,
    result: value,
    duration_ms: Math.round(finished.end[1].at - call.at),
    timestamp: new Date(call.at).toISOString(),
    ...(usage && { token_usage: tokenUsageOf(usage) }),
    ...(error !== undefined && { error }),
    replay: REPLAY_PREFIX + Buffer.from(JSON.stringify(placementOf(finished))).toString("base64url"),
  };
}

function tokenUsageOf(usage: Usage): TokenUsage {
  return {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    ...(usage.cacheCreationTokens !== undefined && { cache_creation_tokens: usage.cacheCreationTokens }),
    ...(usage.cacheReadTokens !== undefined && { cache_read_tokens: usage.cacheReadTokens }),
  };
}

function placementOf(finished: FinishedCall): Placement {
  const [[position, call], [endPosition, end]] = [finished.call, finished.end];
  const { value, usage, transient } = resultOf(finished);
  return {
    call: [position, call.at],
    end: end.is === "call" ? undefined : [endPosition, end.at],
    encloses: call.encloses,
    returned: end.is === "return" || undefined,
    yields: call.yields,
    empty: value === undefined || undefined,
    transient,
    mail: end.is === "settle" ? end.mail : undefined,
    model: usage?.model,
    costUsd: usage?.costUsd,
    context: finished.context.length > 0 ? finished.context : undefined,
  };
}

/** Undefined if `replay` is not one of ours. The caller checks the entries that it builds from the answer. */
export function readPlacement(replay: string): Placement | undefined {
  if (!replay.startsWith(REPLAY_PREFIX)) return undefined;
  let value: unknown;
  try {
    value = JSON.parse(Buffer.from(replay.slice(REPLAY_PREFIX.length), "base64url").toString());
  } catch {
    return undefined;
  }
  if (!isObject(value)) return undefined;
  const { call, end = call, context = [] } = value;
  const placed = (item: Json | undefined) => Array.isArray(item) && Number.isSafeInteger(item[0]);
  return Array.isArray(context) && [call, end, ...context].every(placed) ? (value as unknown as Placement) : undefined;
}
