import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { ChidoriError } from "../../src/errors.ts";

/** The directory that an agent file is in. Checked first, so that a mistyped path leaves no store behind. */
export function agentDirectory(file: string): string {
  if (statSync(file, { throwIfNoEntry: false })?.isFile()) return dirname(resolve(file));
  throw new ChidoriError("NOT_FOUND", `No agent file at ${resolve(file)}.`, "Check the path.");
}
