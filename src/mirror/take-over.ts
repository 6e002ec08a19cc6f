// Bringing mirrored runs into this store.
import { existsSync } from "node:fs";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Host } from "../control/host.ts";
import { importRun } from "../control/images.ts";
import { holdsItsName } from "../control/listing.ts";
import { ChidoriError } from "../errors.ts";
import { DAEMON, type RunImage } from "../protocol/actor.ts";
import { type ActorImage, programOf, rootOf, settingsOf } from "../records/image.ts";
import { relocate } from "../rundir/relocate.ts";
import type { Tx } from "../store/tx.ts";
import type { Backend } from "./backend.ts";
import { AT_ONCE } from "./batches.ts";
import { setCursor } from "./outbox.ts";
import { type MirroredRun, MirrorReader } from "./reader.ts";

export interface Restored {
  image: RunImage;
  /** Adds it to the store, with no driver. */
  adopt(tx: Tx): void;
}

/** A mirrored run as it would be in the project `dir`. Unlike a run directory, it keeps its name, ties and approvals. */
export async function restore(
  mirror: MirrorReader,
  run: MirroredRun,
  dir: string,
  env: NodeJS.ProcessEnv,
): Promise<Restored> {
  const original = await mirror.image(run);
  const moved = (path: string): string => {
    const below = relative(run.dir, path);
    if (!isAbsolute(below) && below.split(sep)[0] !== "..") return join(dir, below);
    return existsSync(path) ? path : dir;
  };
  const { record } = rootOf(original);
  const { root, cwd } = programOf(original, record.program);
  const workspaceRoot = resolve(env.CHIDORI_WORKSPACE_ROOT || moved(settingsOf(original, record).workspaceRoot));
  const relocated = relocate(original, { root: moved(root), cwd: moved(cwd), workspaceRoot });
  const actors = relocated.actors.map(({ record: { program, nextProgram, formerPrograms, settings } }, at) => {
    const actor = original.actors[at] as ActorImage;
    return { ...actor, record: { ...actor.record, program, nextProgram, formerPrograms, settings } };
  });
  const image = { actors, objects: relocated.objects };
  return {
    image,
    adopt(tx) {
      importRun(tx, image);
      setCursor(tx, record.id, { revision: run.revision });
    },
  };
}

export async function takeOver({ store, dir, log }: Host, backend: Backend, env: NodeJS.ProcessEnv): Promise<void> {
  const mirror = new MirrorReader(backend);
  const lacking = (await mirror.runIds()).filter((runId) => !store.actor(runId));
  const read = (runId: string) => mirror.run(runId).then((run) => run && restore(mirror, run, dir, env));
  const skip = (runId: string) => (error: unknown) => {
    if (!(error instanceof ChidoriError) || error.retryable) throw error;
    log("error", `The run ${runId} was not taken over: ${error.message}`);
    return undefined;
  };
  for (let at = 0; at < lacking.length; at += AT_ONCE) {
    const ids = lacking.slice(at, at + AT_ONCE);
    const runs = await Promise.all(ids.map((runId) => read(runId).catch(skip(runId))));
    // Written in order, newest first, since a name goes to the first run that claims it.
    await Promise.all(ids.map((runId, k) => store.write((tx) => giveToDaemon(tx, runs[k])).catch(skip(runId))));
  }
  log("info", `Took over ${lacking.filter((runId) => store.actor(runId)).length} runs from the mirror.`);
}

/** What was a daemon's goes on unasked. A run from a terminal waits for an answer, a signal or `resume`. */
function giveToDaemon(tx: Tx, restored: Restored | undefined): void {
  restored?.adopt(tx);
  // An agent whose name is taken has a successor here, and the two must not both act.
  if (!restored || !holdsItsName(tx, rootOf(restored.image).record)) return;
  for (const { record } of restored.image.actors) {
    if (record.resident) Object.assign(tx.edit(record.id), { resident: true, driver: DAEMON });
  }
}
