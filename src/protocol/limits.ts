import { ChidoriError } from "../errors.ts";

/** `JSON.stringify` overflows the stack at a few thousand levels, so deeper values are refused at the door. */
export const DEEPEST_NESTING = 1000;
export const LONGEST_NAME = 256;
export const DEFAULT_MAILBOX_LIMIT = 100_000;
export const DEFAULT_MOST_ACTORS = 1_000_000;

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  for (const member of Array.isArray(value) ? value : Object.values(value)) {
    if (isDeeperThan(member, levels - 1)) return true;
  }
  return false;
}

export function checkNesting(value: unknown, what: string): void {
  if (!isDeeperThan(value, DEEPEST_NESTING)) return;
  throw new ChidoriError("TOO_LARGE", `${what} is nested more than ${DEEPEST_NESTING} levels deep.`, "Flatten it.");
}
