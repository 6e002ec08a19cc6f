// Small checks on JSON from outside, for the paths where loading a schema library would cost too much.
import type { Json } from "./json.ts";

export type Check = (value: Json | undefined) => boolean;

const MAX_TIME_MS = 8.64e15;

/** The journal functions that never leave the isolate. */
export const LOCAL_CALLS: ReadonlySet<unknown> = new Set(["step", "log", "mark", "crypto.random", "compensation"]);

export const isString: Check = (value) => typeof value === "string";
export const isSeq: Check = (value) => Number.isSafeInteger(value) && (value as number) > 0;
export const isTime: Check = (value) => typeof value === "number" && value >= 0 && value <= MAX_TIME_MS;
export const isFlag: Check = (value) => value === undefined || value === true;

export const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined || check(value);

export const listOf =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.every(check);
