// A report comes from where agent code runs, so nothing in it is believed until it has been checked.

import { messageOf } from "../errors.ts";
import { MAX_VALUE_CHARS } from "../guest/kernel/link.ts";
import type { Report } from "../protocol/activation.ts";
import { type Check, isFlag, isSeq, isString, isTime, LOCAL_CALLS, listOf, optional } from "../protocol/checks.ts";
import { isObject, type Json, type JsonObject } from "../protocol/json.ts";
import { checkNesting, DEEPEST_NESTING } from "../protocol/limits.ts";
import type { ObjectReader } from "../protocol/program.ts";

const LEVELS = new Set<unknown>(["log", "info", "debug", "warn", "error", "trace"]);
const FUNCTION_NAME = /^[a-z_.]{1,64}$/;

const isPresent: Check = (value) => value !== undefined;
const isAnything: Check = () => true;

/** An object with no keys but those of `members`. */
function shape(members: Record<string, Check>): Check {
  const checks = new Map(Object.entries(members));
  const required = [...checks].flatMap(([key, check]) => (check(undefined) ? [] : [key]));
  return (value) => {
    if (!isObject(value)) return false;
    for (const key in value) if (!checks.get(key)?.(value[key])) return false;
    for (const key of required) if (!(key in value)) return false;
    return true;
  };
}

const outcome = { value: isAnything, error: optional(isString) };
const stamped = { is: isString, at: isTime };
const isCall = shape({
  ...stamped,
  seq: isSeq,
  parent: optional(isSeq),
  fn: (fn) => typeof fn === "string" && FUNCTION_NAME.test(fn),
  args: isPresent,
  outcome: optional(shape(outcome)),
  yields: isFlag,
  encloses: isFlag,
});
const isReturn = shape({ ...stamped, seq: isSeq, ...outcome });
const isPrint = shape({ ...stamped, level: (level) => LEVELS.has(level), text: isString });

const isEntry: Check = (entry) => {
  if (!isObject(entry)) return false;
  if (entry.is !== "call") return entry.is === "return" ? isReturn(entry) : entry.is === "print" && isPrint(entry);
  // Otherwise a program could put the result of a gated call in its journal without making it.
  return isCall(entry) && (entry.outcome === undefined ? !entry.yields : LOCAL_CALLS.has(entry.fn) && !entry.encloses);
};

const isReport = shape({
  entries: listOf(isEntry),
  payloads: optional((payloads) => isObject(payloads) && Object.keys(payloads).every((seq) => isSeq(Number(seq)))),
  aborts: optional(listOf(isSeq)),
  wakeAt: optional(isTime),
  end: optional(
    shape({
      is: (is) => is === "end",
      at: isTime,
      ...outcome,
      next: optional(shape({ input: isPresent })),
      invalidInput: isFlag,
    }),
  ),
  divergence: optional(
    shape({
      kind: (kind) => kind === "changed_call" || kind === "missing_call",
      seq: isSeq,
      got: optional(shape({ fn: isString, args: isPresent })),
      message: isString,
    }),
  ),
});

function valuesOf({ entries, payloads = {}, end, divergence }: Report): (Json | undefined)[] {
  const inEntries = entries.flatMap((entry) => {
    if (entry.is === "call") return [entry.args, entry.outcome?.value, entry.outcome?.error];
    return entry.is === "return" ? [entry.value, entry.error] : [entry.text];
  });
  return [...inEntries, ...Object.values(payloads), end?.value, end?.error, end?.next?.input, divergence?.got?.args];
}

/** The report, or the error with which its run must end. */
export function parseReport(text: string): Report | string {
  let parsed: JsonObject | undefined;
  try {
    parsed = JSON.parse(text);
  } catch {
    // Refused below.
  }
  if (!isReport(parsed)) return "The program made a malformed report to the host.";
  const report = parsed as unknown as Report;
  if (text.length <= 2 * DEEPEST_NESTING) return report;
  for (const value of valuesOf(report)) {
    try {
      checkNesting(value, "A value");
    } catch (error) {
      return messageOf(error);
    }
    if (text.length > MAX_VALUE_CHARS && JSON.stringify(value ?? null).length > MAX_VALUE_CHARS) {
      return `A value is over the limit of ${MAX_VALUE_CHARS / 2 ** 20} MB. Pass it in parts.`;
    }
  }
  return report;
}

const hasPositions = (text: string | undefined): text is string => text?.includes("bundle:") === true;

/** Points the stacks in a report's error and console output at the source. Errors that replay repeats stay as they are. */
export function withSourcePositions(report: Report, objects: ObjectReader): Report | Promise<Report> {
  const { end, entries, divergence } = report;
  const isPrinted = entries.some((entry) => entry.is === "print" && hasPositions(entry.text));
  if (!isPrinted && !hasPositions(end?.error) && !hasPositions(divergence?.message)) return report;
  return import("../compiler/stack.ts").then(({ mapStack }) => {
    if (hasPositions(end?.error)) end.error = mapStack(end.error, objects);
    if (hasPositions(divergence?.message)) divergence.message = mapStack(divergence.message, objects);
    for (const entry of entries) {
      if (entry.is === "print" && hasPositions(entry.text)) entry.text = mapStack(entry.text, objects);
    }
    return report;
  });
}
