// Finding a run: in a store, which is the truth, or else in a run directory.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Control } from "../../src/control/control.ts";
import { PROFILES } from "../../src/effects/policy.ts";
import { ChidoriError, unlessNotFound } from "../../src/errors.ts";
import type { RunImage } from "../../src/protocol/actor.ts";
import { isRunName, runsDir } from "../../src/rundir/layout.ts";
import type { RunDirectory } from "../../src/rundir/read.ts";
import { hasStore } from "../../src/store/location.ts";
import type { Reader } from "../../src/store/reader.ts";
import { hasMirror, mirroredImage } from "../support/mirrored.ts";
import { findProject, type ProjectHints } from "../support/project.ts";

export interface DirFlag {
  dir?: string;
}

export interface Whereabouts {
  runId: string;
  /** The nearest directory with the run's directory or with a store. */
  project: string;
  /** The directory whose store to ask. Run directories lie beside the agent file, which may be further down. */
  store?: string;
  /** The run's directory, if there is one. */
  directory?: string;
}

export function locate(runId: string, hints: Omit<ProjectHints, "runId">): Whereabouts {
  const project = findProject({ ...hints, runId: isRunName(runId) ? runId : undefined });
  const nearest = hints.dir === undefined ? findProject({ file: join(project, "agent.ts") }) : project;
  const found = {
    runId,
    project,
    store: hasStore(nearest) ? nearest : undefined,
    directory: directoryOf(project, runId),
  };
  if (!found.store && !found.directory && !hasMirror()) throw unknownRun(found);
  return found;
}

export function directoryOf(project: string, runId: string): string | undefined {
  const path = join(runsDir(project), runId);
  return isRunName(runId) && existsSync(path) ? path : undefined;
}

export function unknownRun({ runId, project }: Pick<Whereabouts, "runId" | "project">): ChidoriError {
  const cause = `No run ${JSON.stringify(runId)} was found in ${dirname(runsDir(project))}.`;
  return new ChidoriError("NOT_FOUND", cause, "Check the id, or name its project with --dir.");
}

/** Opens a store to look at it. Nothing is run. */
export async function withStore<T>(dir: string, look: (control: Control, store: Reader) => Promise<T>): Promise<T> {
  const { openService } = await import("../../src/control/open.ts");
  const service = await openService({ dir, role: "foreground", env: process.env, policy: PROFILES.untrusted });
  return look(service.control, service.store).finally(() => service.close(0));
}

export async function readDirectory(path: string): Promise<RunDirectory> {
  return (await import("../../src/rundir/read.ts")).readRunDirectory(path);
}

export async function storedImage({ store, runId }: Whereabouts): Promise<RunImage | undefined> {
  return store ? withStore(store, (control) => control.export({ target: runId }).catch(unlessNotFound)) : undefined;
}

/** The mirror is asked only about a run of which there is no trace here. */
export const storedOrMirroredImage = async (where: Whereabouts): Promise<RunImage | undefined> =>
  (await storedImage(where)) ?? (where.directory ? undefined : mirroredImage(where.project, where.runId));

export async function loadRun(runId: string, flags: DirFlag): Promise<RunImage> {
  const where = locate(runId, flags);
  const image = await storedOrMirroredImage(where);
  if (image) return image;
  if (!where.directory) throw unknownRun(where);
  return (await readDirectory(where.directory)).image;
}
