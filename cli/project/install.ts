import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { ChidoriError } from "../../src/errors.ts";
import { readJson } from "../../src/text.ts";
import { existingDirectory } from "../support/project.ts";
import { dependenciesIn, npm, type PackageManifest, rangesOf } from "./npm.ts";

export async function install(options: { dir: string; frozen?: boolean }): Promise<void> {
  const dir = realpathSync(existingDirectory(options.dir));
  if (!existsSync(join(dir, "package.json"))) {
    throw new ChidoriError(
      "NOT_FOUND",
      `There is no package.json in ${dir}.`,
      "Start one with `chidori add <package>`.",
    );
  }
  if (options.frozen) requireCurrentLockfile(dir);
  await npm(dir, [options.frozen ? "ci" : "install"]);
}

/** `npm ci` alone accepts a lockfile that still holds a dependency which package.json has dropped. */
function requireCurrentLockfile(dir: string): void {
  const file = join(dir, "package-lock.json");
  const remedy = "Run `chidori install` without --frozen.";
  if (!existsSync(file)) throw new ChidoriError("NOT_FOUND", `There is no package-lock.json in ${dir}.`, remedy);
  const locked = (readJson(file) as { packages?: Record<string, PackageManifest> } | null)?.packages?.[""];
  if (locked && !isDeepStrictEqual(rangesOf(locked), dependenciesIn(dir))) {
    throw new ChidoriError("WRONG_STATE", "package-lock.json is out of date with package.json.", remedy);
  }
}
