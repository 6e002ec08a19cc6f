// Which files an import may read. No policy gates an import, so it must not be a way to read keys or settings.
import { existsSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { inPackage, projectPath } from "./project-paths.ts";
import { ancestors } from "./resolution.ts";

export const isCodeFile = (path: string): boolean => /\.[cm]?[jt]sx?$/.test(path);

/** The agent's directory, the launch directory, and the package and repository that the agent is in. */
export function projectBounds(root: string, cwd: string): string[] {
  const enclosing = ["package.json", ".git"].flatMap(
    (mark) => [...ancestors(root)].find((dir) => existsSync(join(dir, mark))) ?? [],
  );
  const wider = [existsSync(cwd) ? realpathSync(cwd) : cwd, ...enclosing];
  return [root, ...wider.filter((dir) => dirname(dir) !== dir)];
}

/** Whether `file`, a real path, is in the project or a package, and not hidden there. */
export function isInSight(bounds: readonly string[], file: string): boolean {
  return bounds.some((dir) => {
    const path = projectPath(dir, file);
    const below = inPackage(path) ? (path.split("node_modules/").at(-1) as string) : path;
    return !isAbsolute(below) && !below.split("/").some((name) => name.startsWith("."));
  });
}
