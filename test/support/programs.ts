import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The path of a program that a test drives. Without it the test is skipped, or under CI fails. */
export function needs(context, program) {
  const found = process.env.PATH.split(delimiter)
    .map((dir) => join(dir, program))
    .find(existsSync);
  if (found) return found;
  if (process.env.CI) throw new Error(`${program} is not installed`);
  return context.skip(`${program} is not installed`);
}
