// Checks on records and entries that come from outside: a client's JSON, or a file in a run directory.
import type { Entry } from "../protocol/journal.ts";
import { isObject } from "../protocol/json.ts";

type Check = (value: unknown) => boolean;

const LATEST_DATE_MS = 8.64e15;

const text: Check = (value) => typeof value === "string";
const amount: Check = (value) => Number.isFinite(value) && (value as number) >= 0;
const count: Check = (value) => Number.isSafeInteger(value) && amount(value);
const seq: Check = (value) => count(value) && value !== 0;
const time: Check = (value) => amount(value) && (value as number) <= LATEST_DATE_MS;
const flag: Check = (value) => value === undefined || value === true;
const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined || check(value);
const nullable =
  (check: Check): Check =>
  (value) =>
    value === undefined || value === null || check(value);
const shape =
  (fields: Record<string, Check>): Check =>
  (value) =>
    isObject(value) && !wrongField(value, fields);

const wrongField = (value: Record<string, unknown>, fields: Record<string, Check>): string | undefined =>
  Object.keys(fields).find((key) => !fields[key]?.(value[key]));

const error = optional(text);

const usage = shape({
  model: text,
  inputTokens: amount,
  outputTokens: amount,
  cacheCreationTokens: optional(amount),
  cacheReadTokens: optional(amount),
  costUsd: optional(amount),
});

const ENTRIES: Record<Entry["is"], Check> = {
  begin: shape({
    seed: (value) => typeof value === "string" && /^[0-9a-f]{32}$/.test(value),
    generation: count,
    files: optional((files) => isObject(files) && Object.values(files).every(nullable(text))),
  }),
  call: shape({
    seq,
    parent: optional(seq),
    fn: text,
    outcome: optional(shape({ error })),
    yields: flag,
    encloses: flag,
  }),
  settle: shape({ seq, error, usage: optional(usage), transient: flag, mail: optional(count) }),
  return: shape({ seq, error }),
  tick: () => true,
  print: shape({ level: text, text }),
  note: shape({ text }),
  end: shape({ error, next: optional(isObject), invalidInput: flag }),
  rewind: shape({ keep: count, redo: (value) => Array.isArray(value) && value.every(seq) }),
};

export function isEntry(value: unknown): value is Entry {
  if (!isObject(value) || typeof value.is !== "string" || !Object.hasOwn(ENTRIES, value.is)) return false;
  return time(value.at) && ENTRIES[value.is as Entry["is"]](value);
}

// Clients in typed languages write an absent key back as null.
const RECORD: Record<string, Check> = {
  seq,
  parent_seq: nullable(seq),
  function: text,
  duration_ms: nullable(time),
  timestamp: nullable((value) => typeof value === "string" && time(Date.parse(value))),
  token_usage: nullable(
    shape({
      input_tokens: amount,
      output_tokens: amount,
      cache_creation_tokens: nullable(amount),
      cache_read_tokens: nullable(amount),
    }),
  ),
  error: nullable(text),
  replay: nullable(text),
};

/** What keeps `value` from being a call record, as the end of a sentence. */
export function recordFault(value: unknown): string | undefined {
  if (!isObject(value)) return "is not a JSON object";
  const field = wrongField(value, RECORD);
  return field && `has no valid "${field}"`;
}
