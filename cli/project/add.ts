import { realpathSync } from "node:fs";
import { sandboxObstacle } from "../../src/compiler/package-check.ts";
import { say, warn } from "../support/output.ts";
import { existingDirectory } from "../support/project.ts";
import { dependenciesIn, npm } from "./npm.ts";

export async function add(packages: string[], options: { dir: string; dev?: boolean }): Promise<void> {
  const dir = realpathSync(existingDirectory(options.dir));
  const before = dependenciesIn(dir);
  await npm(dir, options.dev ? ["install", "--save-dev"] : ["install"], packages);

  // A tarball or folder tells its name only once it is installed.
  for (const [name, range] of Object.entries(dependenciesIn(dir))) {
    if (before[name] === range && !packages.some((spec) => `${spec}@`.startsWith(`${name}@`))) continue;
    say(`Added ${name}@${range}`);
    const obstacle = await sandboxObstacle(name, dir);
    if (obstacle) warn(`${name} may not work in an agent: ${obstacle}`);
  }
}
