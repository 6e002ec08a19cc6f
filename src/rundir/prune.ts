// Removing the directories of runs that the store has let go of. Only those that the store itself made are its to
// remove, so it keeps a receipt for each: one that was copied, imported or checked out is somebody's own.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { stateDir } from "../store/location.ts";
import { FILES, runsDir } from "./layout.ts";

const OWN_FILES = new Set<string>(Object.values(FILES));

const receiptPath = (storeDir: string, runId: string): string => join(stateDir(storeDir), "run-receipts", runId);

/** Notes that the store in `storeDir` made a run's directory under `home`. The path is relative, as projects move. */
export async function keepReceipt(storeDir: string, runId: string, home: string): Promise<void> {
  const write = () => writeFile(receiptPath(storeDir, runId), relative(storeDir, home));
  await write().catch(() => mkdir(dirname(receiptPath(storeDir, runId)), { recursive: true }).then(write));
}

/** Spares a directory that git tracks, or that someone has put a file in. */
export async function removeRunDirectories(storeDir: string, runIds: readonly string[]): Promise<void> {
  const trackedIn = new Map<string, Set<string> | undefined>();
  for (const runId of runIds) {
    const home = await readFile(receiptPath(storeDir, runId), "utf8").catch(() => undefined);
    if (home === undefined) continue;
    const runs = runsDir(resolve(storeDir, home));
    if (!trackedIn.has(runs)) trackedIn.set(runs, await trackedRuns(runs));
    const names = await readdir(join(runs, runId)).catch(() => undefined);
    if (trackedIn.get(runs)?.has(runId) === false && names?.every((name) => OWN_FILES.has(name))) {
      await rm(join(runs, runId), { recursive: true, force: true });
    }
    await rm(receiptPath(storeDir, runId), { force: true });
  }
}

const isInRepository = (dir: string): boolean =>
  existsSync(join(dir, ".git")) || (dirname(dir) !== dir && isInRepository(dirname(dir)));

/** Undefined if git cannot say. */
async function trackedRuns(runs: string): Promise<Set<string> | undefined> {
  if (!isInRepository(runs)) return new Set();
  try {
    const { stdout } = await promisify(execFile)("git", ["ls-files", "-z"], { cwd: runs, maxBuffer: 2 ** 28 });
    return new Set(stdout.split("\0").map((path) => path.split("/", 1)[0] as string));
  } catch {
    return undefined;
  }
}
