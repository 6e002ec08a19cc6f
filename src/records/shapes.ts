// Checks on records and entries that come from outside: a client's JSON, or a file in a run directory.
import { type Check, isFlag, isSeq, isString, isTime, listOf, optional } from "../protocol/checks.ts";
import type { Entry } from "../protocol/journal.ts";
import { isObject, type JsonObject } from "../protocol/json.ts";

const isAmount: Check = (value) => Number.isFinite(value) && (value as number) >= 0;
const isCount: Check = (value) => value === 0 || isSeq(value);
const nullable =
  (check: Check): Check =>
  (value) =>
    value === undefined || value === null || check(value);
const shape =
  (fields: Record<string, Check>): Check =>
  (value) =>
    isObject(value) && !wrongField(value, fields);

const wrongField = (value: JsonObject, fields: Record<string, Check>): string | undefined =>
  Object.keys(fields).find((key) => !fields[key]?.(value[key]));

const error = optional(isString);

const usage = shape({
  model: isString,
  inputTokens: isAmount,
  outputTokens: isAmount,
  cacheCreationTokens: optional(isAmount),
  cacheReadTokens: optional(isAmount),
  costUsd: optional(isAmount),
});

const ENTRIES: Record<Entry["is"], Check> = {
  begin: shape({
    seed: (value) => typeof value === "string" && /^[0-9a-f]{32}$/.test(value),
    generation: isCount,
    files: optional((files) => isObject(files) && Object.values(files).every(nullable(isString))),
  }),
  call: shape({
    seq: isSeq,
    parent: optional(isSeq),
    fn: isString,
    outcome: optional(shape({ error })),
    yields: isFlag,
    encloses: isFlag,
  }),
  settle: shape({ seq: isSeq, error, usage: optional(usage), transient: isFlag, mail: optional(isCount) }),
  return: shape({ seq: isSeq, error }),
  tick: () => true,
  print: shape({ level: isString, text: isString }),
  note: shape({ text: isString }),
  end: shape({ error, next: optional(isObject), invalidInput: isFlag }),
  rewind: shape({ keep: isCount, redo: listOf(isSeq) }),
};

export function isEntry(value: unknown): value is Entry {
  if (!isObject(value) || typeof value.is !== "string" || !Object.hasOwn(ENTRIES, value.is)) return false;
  return isTime(value.at) && ENTRIES[value.is as Entry["is"]](value);
}

// Clients in typed languages write an absent key back as null.
const RECORD: Record<string, Check> = {
  seq: isSeq,
  parent_seq: nullable(isSeq),
  function: isString,
  duration_ms: nullable(isTime),
  timestamp: nullable((value) => typeof value === "string" && isTime(Date.parse(value))),
  token_usage: nullable(
    shape({
      input_tokens: isAmount,
      output_tokens: isAmount,
      cache_creation_tokens: nullable(isAmount),
      cache_read_tokens: nullable(isAmount),
    }),
  ),
  error: nullable(isString),
  replay: nullable(isString),
};

/** What keeps `value` from being a call record, as the end of a sentence. */
export function recordFault(value: unknown): string | undefined {
  if (!isObject(value)) return "is not a JSON object";
  const field = wrongField(value, RECORD);
  return field && `has no valid "${field}"`;
}
