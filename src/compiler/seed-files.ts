import { posix } from "node:path";
import { ChidoriError } from "../errors.ts";
import type { Files } from "../protocol/journal.ts";
import { parseJson } from "../text.ts";

const invalid = (cause: string) =>
  new ChidoriError(
    "INVALID",
    `CHIDORI_VFS_SEED ${cause}.`,
    'Set it to JSON that maps paths to text or {"base64": "..."}.',
  );

function base64Of(path: string, content: unknown): string {
  if (typeof content === "string") return Buffer.from(content).toString("base64");
  const base64 = (content as { base64?: unknown } | null)?.base64;
  if (typeof base64 !== "string" || !/^[\w+/\s-]*=?=?\s*$/.test(base64))
    throw invalid(`has no text or base64 for "${path}"`);
  return Buffer.from(base64, "base64").toString("base64");
}

/** The virtual filesystem that a new run starts with. */
export function seedFiles(env: NodeJS.ProcessEnv): Files | undefined {
  if (!env.CHIDORI_VFS_SEED?.trim()) return undefined;
  const seed = parseJson(env.CHIDORI_VFS_SEED.trim(), "CHIDORI_VFS_SEED");
  if (typeof seed !== "object" || seed === null || Array.isArray(seed)) throw invalid("is not an object");

  const files: Files = {};
  for (const [path, content] of Object.entries(seed)) files[posix.resolve("/", path)] = base64Of(path, content);
  if ("/" in files) throw invalid('names "/" as a file');
  for (const path of Object.keys(files)) {
    for (let dir = posix.dirname(path); dir !== "/"; dir = posix.dirname(dir)) {
      if (typeof files[dir] === "string") throw invalid(`names "${dir}" as both a file and a directory`);
      files[dir] = null;
    }
  }
  return files;
}
