import { join, resolve } from "node:path";
import { ChidoriError } from "../../src/errors.ts";
import type { RunImage } from "../../src/protocol/actor.ts";
import { rootOf } from "../../src/records/image.ts";
import { packRun, readArchive } from "../../src/rundir/archive.ts";
import { runsDir } from "../../src/rundir/layout.ts";
import { parseRunFiles } from "../../src/rundir/read.ts";
import { filesOf, writeRunFiles } from "../../src/rundir/write.ts";
import { hasStore } from "../../src/store/location.ts";
import { printJson } from "../support/output.ts";
import { findProject } from "../support/project.ts";
import { type DirFlag, directoryOf, loadRun, readDirectory, storedImage } from "./locate.ts";

export async function exportCheckpoint(runId: string, flags: DirFlag & { output?: string }): Promise<void> {
  const image = await loadRun(runId, flags);
  const { id } = rootOf(image).record;
  const archive = flags.output ?? `${id}.chidori-run.tar.gz`;
  await packRun(id, filesOf(image), archive);
  printJson({ run_id: id, archive });
}

export async function importCheckpoint(archive: string, flags: DirFlag): Promise<void> {
  const project = flags.dir === undefined ? findProject({}) : resolve(flags.dir);
  const runs = await readArchive(archive);
  for (const [id, files] of runs) {
    const { image } = parseRunFiles(files, join(archive, id));
    if (rootOf(image).record.id !== id) throw new ChidoriError("DAMAGED", `${join(archive, id)} holds another run.`);
    await refuseToLose(project, id, updatedAt(image));
  }
  for (const [id, files] of runs) await writeRunFiles(join(runsDir(project), id), files);
  printJson({ runs: [...runs.keys()], runs_dir: runsDir(project) });
}

const updatedAt = ({ actors }: RunImage): number =>
  actors.reduce((at, { record }) => Math.max(at, record.updatedAt), 0);

/** A project holds one state of a run, so an archive must not replace a later one or be hidden by an earlier one. */
async function refuseToLose(project: string, runId: string, archivedAt: number): Promise<void> {
  const refusal = (state: string) =>
    new ChidoriError(
      "ALREADY_EXISTS",
      `This project has ${state} state of run ${runId}.`,
      "Import it into another directory with --dir.",
    );
  const stored = await storedImage({ runId, project, store: hasStore(project) ? project : undefined });
  if (stored && updatedAt(stored) !== archivedAt)
    throw refusal(updatedAt(stored) > archivedAt ? "a later" : "an earlier");
  const directory = directoryOf(project, runId);
  // A damaged directory is what an archive is for.
  const kept = directory && (await readDirectory(directory).catch(() => undefined));
  if (kept && updatedAt(kept.image) > archivedAt) throw refusal("a later");
}
