// Getting a recorded run ready to be driven by this process.
import { resolve } from "node:path";
import { unlessNotFound } from "../../src/errors.ts";
import type { RunImage } from "../../src/protocol/actor.ts";
import { programOf, rootOf } from "../../src/records/image.ts";
import { relocate } from "../../src/rundir/relocate.ts";
import { reopenMirrored } from "../support/mirrored.ts";
import type { Posture } from "../support/options.ts";
import { agentDirectory } from "./agent-file.ts";
import { type Foreground, inForeground } from "./foreground.ts";
import { type DirFlag, directoryOf, locate, readDirectory, unknownRun } from "./locate.ts";

export interface RecordedRun {
  image: RunImage;
  /** Where it was found. The records of an `edited` directory no longer fit its actors' state. */
  from: "store" | "mirror" | "directory" | "edited";
  /** Puts it in the store if it is not there. */
  adopt(): Promise<void>;
}

export interface ReopenFlags extends Posture, DirFlag {
  model?: string;
  file?: string;
  takeOver?: boolean;
}

export function withRecordedRun<T>(
  runId: string,
  flags: ReopenFlags,
  work: (foreground: Foreground, run: RecordedRun) => Promise<T>,
): Promise<T> {
  const beside = flags.file === undefined ? undefined : agentDirectory(flags.file);
  const where = locate(runId, flags);
  return inForeground(where.store ?? where.project, flags, async (foreground) => {
    const { control } = foreground.service;
    const stored = await control.export({ target: runId }).catch(unlessNotFound);
    if (stored) {
      const { id, program } = rootOf(stored).record;
      const homes = [where.project, programOf(stored, program).root];
      foreground.keepRunsIn(homes.find((home) => directoryOf(home, id)) ?? where.project).touch(id);
      return work(foreground, { image: stored, from: "store", adopt: async () => {} });
    }
    if (!where.directory) {
      const mirrored = await reopenMirrored(foreground.service, runId, flags.takeOver);
      if (!mirrored) throw unknownRun(where);
      foreground.keepRunsIn(where.project);
      return work(foreground, mirrored);
    }

    const { image: portable, intact } = await readDirectory(where.directory);
    const root = beside ?? where.project;
    const workspaceRoot = resolve(process.env.CHIDORI_WORKSPACE_ROOT || root);
    const image = relocate(portable, { root, cwd: process.cwd(), workspaceRoot });
    foreground.keepRunsIn(where.project);
    return work(foreground, { image, from: intact ? "directory" : "edited", adopt: () => control.import({ image }) });
  });
}
