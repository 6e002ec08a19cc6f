import { realpathSync } from "node:fs";
import { ChidoriError } from "../../src/errors.ts";
import { existingDirectory } from "../support/project.ts";
import { dependenciesIn, npm } from "./npm.ts";

export async function remove(packages: string[], options: { dir: string }): Promise<void> {
  const dir = realpathSync(existingDirectory(options.dir));
  const installed = Object.keys(dependenciesIn(dir));
  const unknown = packages.find((name) => !installed.includes(name));
  if (unknown !== undefined) {
    const others = installed.length > 0 ? `It has ${installed.join(", ")}.` : "It has none.";
    throw new ChidoriError("NOT_FOUND", `${unknown} is not a dependency of the project in ${dir}.`, others);
  }
  await npm(dir, ["uninstall"], packages);
}
