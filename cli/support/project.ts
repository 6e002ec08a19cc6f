// Finding the project directory: the one that holds `.chidori/`.
import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ChidoriError } from "../../src/errors.ts";
import { hasStore, stateDir } from "../../src/store/location.ts";

export interface ProjectHints {
  /** `--dir`, which wins. */
  dir?: string;
  /** The agent file, where the search starts. Without one it starts at the cwd. */
  file?: string;
  /** A directory that has only this run's directory counts too. */
  runId?: string;
}

/** The nearest directory with a store or with the run. With none, the place where a new store belongs. */
export function findProject({ dir, file, runId }: ProjectHints): string {
  if (dir !== undefined) return existingDirectory(dir);
  const start = file === undefined ? process.cwd() : dirname(resolve(file));
  for (let at = start; ; at = dirname(at)) {
    if (hasStore(at) || (runId && existsSync(join(stateDir(at), "runs", runId)))) return at;
    if (at === dirname(at)) return start;
  }
}

export function existingDirectory(dir: string): string {
  if (statSync(dir, { throwIfNoEntry: false })?.isDirectory()) return resolve(dir);
  throw new ChidoriError("NOT_FOUND", `There is no directory ${dir}.`, "Check --dir.");
}
