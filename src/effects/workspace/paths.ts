// Which files an agent may name.
import { lstat, realpath } from "node:fs/promises";
import { isAbsolute, join, sep } from "node:path";
import { ChidoriError } from "../../errors.ts";
import type { Json } from "../../protocol/json.ts";

export const STATE_DIR = ".chidori";

// Some filesystems ignore case.
const entersStateDir = (segments: string[]): boolean => segments.some((name) => name.toLowerCase() === STATE_DIR);

const refusal = (path: Json | undefined, problem: string): ChidoriError =>
  new ChidoriError("INVALID", `workspace path ${JSON.stringify(path)} ${problem}`);

/** The one spelling of a path, which is what the policy sees. */
export function normalisePath(path: Json | undefined): string {
  if (typeof path !== "string" || path.includes("\0")) throw refusal(path, "must be a string with no NUL in it");
  if (isAbsolute(path)) throw refusal(path, "is absolute: it must be relative to the workspace root");
  const segments = path.split("/").filter((name) => name !== "" && name !== ".");
  if (segments.length === 0) throw refusal(path, "is empty: it must name a file");
  if (segments.includes("..")) throw refusal(path, 'contains "..", which could lead outside the workspace');
  if (entersStateDir(segments)) throw refusal(path, `is inside ${STATE_DIR}, which belongs to the runtime`);
  return segments.join("/");
}

/** An actor's root is a directory of its spawner's choosing, so it is checked like a path. */
export async function checkRoot(root: string): Promise<void> {
  if (entersStateDir(((await realpath(root).catch(ifMissing)) ?? root).split(sep))) {
    throw new ChidoriError("INVALID", `the workspace root is inside ${STATE_DIR}, which belongs to the runtime`);
  }
}

/** Where a normalised path is on disk, and what is there. Agents cannot make links, so none appears after the check. */
export async function locate(root: string, path: string) {
  let file = root;
  let stats: Awaited<ReturnType<typeof statOf>>;
  for (const name of path.split("/")) {
    file = join(file, name);
    stats = await statOf(file);
    if (stats?.isSymbolicLink()) throw refusal(path, "goes through a symlink, which could lead outside the workspace");
    if (!stats) return { file: join(root, path), stats };
  }
  if (!stats?.isFile()) throw refusal(path, "is not a regular file");
  return { file, stats };
}

export const statOf = (file: string) => lstat(file).catch(ifMissing);

export function ifMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
}
