import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ChidoriError } from "../../src/errors.ts";
import { readJson } from "../../src/text.ts";

export interface PackageManifest {
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
}

/** The range of each dependency, by name. */
export const rangesOf = (manifest?: PackageManifest | null): Record<string, string> => ({
  ...manifest?.devDependencies,
  ...manifest?.dependencies,
  ...manifest?.optionalDependencies,
});

export function dependenciesIn(dir: string): Record<string, string> {
  const file = join(dir, "package.json");
  return existsSync(file) ? rangesOf(readJson(file) as PackageManifest | null) : {};
}

const SETTINGS = [
  "--ignore-scripts",
  // To pack a git dependency or copy a folder, some versions of npm run its `prepare` script even so.
  "--allow-git=none",
  "--git=git-dependencies-are-refused",
  "--install-links=false",
  // The user's own npm settings must not keep the three files from being maintained.
  "--save",
  "--package-lock",
  "--no-global",
  "--no-audit",
  "--no-fund",
  "--no-update-notifier",
  "--loglevel=error",
];

/** Runs npm on the project in `dir`. All that it prints goes to stderr. */
export async function npm(dir: string, command: string[], packages: string[] = []): Promise<void> {
  const child = spawn("npm", [...command, ...SETTINGS, "--prefix", dir, "--", ...packages], {
    stdio: ["ignore", 2, 2],
  });
  const [code] = await once(child, "close").catch(() => {
    throw new ChidoriError("UNAVAILABLE", "Cannot run npm.", "It comes with Node; put it on your PATH.");
  });
  if (code !== 0) throw new ChidoriError("INVALID", `npm ${command[0]} failed, for the reason above.`);
}
