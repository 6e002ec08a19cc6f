import type { Attributes } from "@opentelemetry/api";
import { hashOf } from "../hash.ts";
import type { Call, Result } from "../protocol/journal.ts";
import { isObject, type Json, type JsonObject } from "../protocol/json.ts";

export const fieldsOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
export const textOf = (value: Json | undefined): string | undefined => (typeof value === "string" ? value : undefined);

/** What a kind of call adds to its span. Those that are undefined are left out. */
export function callAttributes({ fn, args }: Call, result: Result, durationMs: number): Attributes {
  if (fn === "prompt") return promptAttributes(fieldsOf(args), result);
  if (fn === "tool") return toolAttributes(fieldsOf(args), result, durationMs);
  if (["signal", "signal_any", "poll_signal", "receive"].includes(fn)) {
    return signalAttributes(fieldsOf(args), fieldsOf(result.value));
  }
  return {};
}

const promptAttributes = (args: JsonObject, { usage }: Result): Attributes => ({
  "gen_ai.request.model": textOf(args.model),
  "gen_ai.usage.input_tokens": usage?.inputTokens,
  "gen_ai.usage.output_tokens": usage?.outputTokens,
  "gen_ai.usage.cache_creation_tokens": usage?.cacheCreationTokens,
  "gen_ai.usage.cache_read_tokens": usage?.cacheReadTokens,
  "chidori.prompt.request_digest": hashOf(JSON.stringify(args)),
});

function toolAttributes({ name, args = {} }: JsonObject, { value, error }: Result, durationMs: number): Attributes {
  const json = JSON.stringify(args);
  const count = Array.isArray(value) ? value.length : value == null ? 0 : 1;
  return {
    "tool.name": textOf(name),
    "tool.arguments_json": json,
    "tool.arguments_hash": hashOf(json),
    "tool.result_count": count,
    "tool.latency_ms": durationMs,
    "tool.status": error !== undefined ? "error" : count === 0 ? "empty" : "ok",
  };
}

function signalAttributes(args: JsonObject, message: JsonObject): Attributes {
  const from = fieldsOf(message.from);
  const names = Array.isArray(args.names) ? args.names : [args.name];
  return {
    "signal.name": textOf(message.name) ?? textOf(args.name),
    "signal.listen_names": names.flatMap((name) => textOf(name) ?? []),
    "signal.timed_out": message.timedOut === true,
    "signal.from.kind": textOf(from.kind),
    "signal.from.id": textOf(from.id),
    "signal.from.run_id": textOf(from.runId),
  };
}
