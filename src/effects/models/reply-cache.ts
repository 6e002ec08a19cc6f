// CHIDORI_PROMPT_CACHE_DIR: replies by the digest of their request, one file each, shared by runs and processes.
import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hashOf } from "../../hash.ts";
import type { Reply } from "../../protocol/models.ts";
import type { Request } from "./client.ts";

const VERSION = 1;

export interface CachedReply {
  reply: Reply;
  /** It came from the test provider, and must not stand in for a real one. */
  isCanned: boolean;
}

export const cachePath = (dir: string, request: Request): string =>
  join(dir, `${hashOf(JSON.stringify([VERSION, request]))}.json`);

/** A file that is missing or damaged is a miss. */
export async function readCached(path: string): Promise<CachedReply | undefined> {
  try {
    const cached: CachedReply = JSON.parse(await readFile(path, "utf8"));
    return Array.isArray(cached.reply.blocks) ? cached : undefined;
  } catch {
    return undefined;
  }
}

export async function writeCached(path: string, cached: CachedReply): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomUUID()}.tmp`;
  await writeFile(draft, JSON.stringify(cached), { mode: 0o600 });
  await rename(draft, path);
}
