// Keeps run directories in step with the store, which is the truth: they trail it, and nothing waits for them.
import { join } from "node:path";
import type { Control } from "../control/control.ts";
import { messageOf, unlessNotFound } from "../errors.ts";
import { runsDir } from "./layout.ts";
import { keepReceipt } from "./prune.ts";
import { filesOf, writeRunFiles } from "./write.ts";

/** Long enough for a short run to end, so that it is written once. */
const FIRST_WRITE_MS = 20;

/**
 * A directory is written whole, and then rests in proportion to its size. So a run of any length spends a small, fixed
 * share of its time here.
 */
const restMs = (characters: number): number => 50 + characters / 2_000;

/** When runs come faster than the disk takes their directories, those beyond this many go without. */
const MOST_WAITING = 10_000;
/** Directories written at once. A run keeps to one lane, so its writes never overlap. */
const LANES = 8;
const CLOSE_WITHIN_MS = 1000;
const REMEDY = "The store has every run, and `chidori export` or `chidori checkpoint export` writes one out.";

export interface RunDirectories {
  /** Has a run written though nothing in it has changed. */
  touch(runId: string): void;
  /** Writes what is out of date now. */
  flush(): Promise<void>;
  /** Stops following, and flushes for at most a second. Call it while the store is still open. */
  close(): Promise<void>;
}

export interface KeepOptions {
  /** The directory whose `.chidori/runs/` holds them. */
  dir: string;
  /** The directory with the store, if that is another. */
  storeDir?: string;
  warn(text: string): void;
}

/** Keeps a directory for every run that this process drives. Detached agents have none. */
export function keepRunDirectories({ control }: { control: Control }, options: KeepOptions): RunDirectories {
  const { dir, storeDir = dir, warn } = options;
  const stale = new Set<string>();
  const resting = new Map<string, NodeJS.Timeout>();
  const lanes = Array.from({ length: LANES }, () => Promise.resolve());
  let skipped = false;
  let stopAtMs = Number.POSITIVE_INFINITY;

  async function write(runId: string): Promise<void> {
    if (performance.now() > stopAtMs || !stale.delete(runId)) return;
    let characters = 0;
    try {
      const root = await control.get({ target: runId }).catch(unlessNotFound);
      if (root?.kind === "run") {
        const files = filesOf(await control.export({ target: runId }));
        characters = Object.values(files).reduce((sum, text) => sum + (text?.length ?? 0), 0);
        if (await writeRunFiles(join(runsDir(dir), runId), files)) await keepReceipt(storeDir, runId, dir);
      }
    } catch (error) {
      warn(`The run directory of ${runId} was not written: ${messageOf(error)}`);
    }
    rest(runId, restMs(characters));
  }

  function enqueue(runId: string): void {
    const lane = runId.charCodeAt(runId.length - 1) % LANES;
    lanes[lane] = (lanes[lane] as Promise<void>).then(() => write(runId));
  }

  function rest(runId: string, delayMs: number): void {
    clearTimeout(resting.get(runId));
    const wake = () => (stale.has(runId) ? enqueue(runId) : resting.delete(runId));
    resting.set(runId, setTimeout(wake, delayMs).unref());
  }

  function touch(runId: string): void {
    if (stale.size >= MOST_WAITING && !resting.has(runId)) {
      if (!skipped) warn(`Runs come faster than their directories can be written, so some are left out. ${REMEDY}`);
      skipped = true;
      return;
    }
    stale.add(runId);
    if (!resting.has(runId)) rest(runId, FIRST_WRITE_MS);
  }

  async function flush(): Promise<void> {
    for (const runId of stale) enqueue(runId);
    await Promise.all(lanes);
  }

  const unsubscribe = control.subscribe(undefined, ({ type, actor }) => {
    if (type === "commit" && (actor.kind === "run" || actor.id !== actor.root)) touch(actor.root);
  });
  return {
    touch,
    flush,
    async close() {
      unsubscribe();
      stopAtMs = performance.now() + CLOSE_WITHIN_MS;
      await flush();
      if (stale.size > 0) warn(`${stale.size} run directories were left out of date. ${REMEDY}`);
      for (const timer of resting.values()) clearTimeout(timer);
    },
  };
}
