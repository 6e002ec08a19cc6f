// What was changed through the workspace API. Each path has a small file of its own, so that a change costs the same
// however many there are, and processes that share a workspace need no lock.
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { hashOf } from "../../hash.ts";
import { ifMissing, STATE_DIR } from "./paths.ts";
import { replaceFile } from "./replace-file.ts";

export interface Written {
  sha256: string;
  bytes: number;
  language: string;
  /** The file's own time of change, by which a later edit from outside is noticed. */
  modifiedMs: number;
}

export type Change = { path: string } & ({ written: Written } | { reason: string | null });
/** The latest change to a path, and how many it has had. */
export type Revision = Change & { revision: number };

const directoryOf = (root: string): string => join(root, STATE_DIR, "workspace");

export async function recordChange(root: string, change: Change): Promise<void> {
  const directory = directoryOf(root);
  if (await mkdir(directory, { recursive: true, mode: 0o700 })) await writeFile(join(directory, ".gitignore"), "*\n");
  const file = join(directory, `${hashOf(change.path)}.json`);
  const revision = ((await readRevision(file))?.revision ?? 0) + 1;
  await replaceFile(file, JSON.stringify({ ...change, revision }));
}

export async function readLedger(root: string): Promise<Map<string, Revision>> {
  const directory = directoryOf(root);
  const ledger = new Map<string, Revision>();
  for (const name of (await readdir(directory).catch(ifMissing)) ?? []) {
    const revision = name.endsWith(".json") ? await readRevision(join(directory, name)) : undefined;
    if (revision) ledger.set(revision.path, revision);
  }
  return ledger;
}

async function readRevision(file: string): Promise<Revision | undefined> {
  const text = await readFile(file, "utf8").catch(ifMissing);
  return text === undefined ? undefined : JSON.parse(text);
}
