// A call's arguments come from the guest, and are checked here before anything is written.

import type { BudgetLimits } from "../actor/budget.ts";
import { checkLimits } from "../actor/budget.ts";
import { ChidoriError } from "../errors.ts";
import type { RestartPolicy } from "../protocol/actor.ts";
import type { Files } from "../protocol/journal.ts";
import { isObject, type Json, type JsonObject } from "../protocol/json.ts";
import type { ModuleRef } from "../protocol/program.ts";

export const invalid = (cause: string): ChidoriError => new ChidoriError("INVALID", cause);

export function text(value: Json | undefined, what: string): string {
  if (typeof value !== "string") throw invalid(`${what} must be a string`);
  return value;
}

export function nonEmpty(value: Json | undefined, what: string): string {
  if (typeof value !== "string" || value === "") throw invalid(`${what} must be a non-empty string`);
  return value;
}

export const optionalText = (value: Json | undefined, what: string): string | undefined =>
  value == null ? undefined : text(value, what);

export function optionalCount(value: Json | undefined, what: string): number | undefined {
  if (value == null) return undefined;
  if (typeof value !== "number" || value < 0) throw invalid(`${what} must be a number that is 0 or more`);
  return Math.ceil(value);
}

export function oneOf<const T extends string>(
  value: Json | undefined,
  what: string,
  choices: readonly T[],
): T | undefined {
  if (value == null || choices.includes(value as T)) return (value ?? undefined) as T | undefined;
  throw invalid(`${what} must be one of ${choices.join(", ")}, not ${JSON.stringify(value)}`);
}

/** Unlike `String`, this cannot throw. */
export const shown = (value: Json | undefined): string =>
  typeof value === "string" ? value : JSON.stringify(value ?? null);

export const objectOr = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});

/** A timeout of 0 or less, like none, means no limit. */
export const timeoutOf = ({ timeoutMs }: JsonObject): number =>
  typeof timeoutMs === "number" ? Math.max(timeoutMs, 0) : 0;

/** The module that a path names, if it is a path at all; the call itself refuses what is not. */
export const moduleAt = (base: "root" | "cwd", path: Json | undefined): ModuleRef[] =>
  typeof path === "string" && path !== "" ? [`${base}:${path}`] : [];

/** The copy of the virtual filesystem that a spawn carries. */
export const filesOf = (payload: Json | undefined): Files | undefined =>
  isObject(payload) ? (payload as Files) : undefined;

/** The options that actors and detached agents share. */
export function spawnOptions(options: JsonObject): {
  name: string | undefined;
  restart: Partial<RestartPolicy>;
  mailLimit: number | undefined;
  budget: BudgetLimits;
} {
  const { usd, tokens } = objectOr(options.budget) as BudgetLimits;
  checkLimits({ usd, tokens });
  return {
    name: optionalText(options.name, "name"),
    restart: {
      mode: oneOf(options.restart, "restart", ["never", "clean", "resume"]),
      maxRestarts: optionalCount(options.maxRestarts, "maxRestarts"),
      backoffMs: optionalCount(options.backoffMs, "backoffMs"),
      poison: oneOf(options.poison, "poison", ["dead-letter", "fail"]),
    },
    mailLimit: optionalCount(options.mailboxLimit, "mailboxLimit"),
    budget: { usd, tokens },
  };
}
