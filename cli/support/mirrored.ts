// Runs that only the mirror has. With no CHIDORI_RUN_STORE there are none, and no mirror code is loaded.

import type { Service } from "../../src/control/open.ts";
import { ChidoriError } from "../../src/errors.ts";
import type { Run } from "../../src/gen/chidori/v1/run.ts";
import type { MirrorReader } from "../../src/mirror/reader.ts";
import { isSettled, type RunImage } from "../../src/protocol/actor.ts";
import { warn } from "./output.ts";

export const hasMirror = (): boolean => Boolean(process.env.CHIDORI_RUN_STORE);

async function fromMirror<T>(project: string, read: (mirror: MirrorReader) => Promise<T>): Promise<T | undefined> {
  return hasMirror() ? (await import("../../src/mirror/reader.ts")).readMirror(process.env, project, read) : undefined;
}

export const mirroredImage = (project: string, runId: string): Promise<RunImage | undefined> =>
  fromMirror(project, (mirror) => mirror.run(runId).then((run) => run && mirror.image(run)));

/** A mirrored run, ready to go on in this service. `adopt` puts it in the store. */
export function reopenMirrored({ store, host }: Service, runId: string, takeOver: boolean | undefined) {
  return fromMirror(host.dir, async (mirror) => {
    const run = await mirror.run(runId);
    if (!run) return undefined;
    const isOver = run.actors.every(({ record }) =>
      record.parent ? isSettled(record.status) : record.status === "completed",
    );
    if (!isOver && !takeOver) {
      const cause = `Run ${runId} has not completed and is only in the mirror, so it may be going on elsewhere.`;
      const remedy = `Stop the original, then use: chidori resume ${runId} --take-over`;
      throw new ChidoriError("WRONG_STATE", cause, remedy);
    }
    const { restore } = await import("../../src/mirror/take-over.ts");
    const { image, adopt } = await restore(mirror, run, host.dir, process.env);
    return { image, from: "mirror" as const, adopt: () => store.write(adopt) };
  });
}

/** At least `limit` of the mirror's newest runs, if it has that many besides those in `known`. */
export async function mirroredRuns(
  project: string,
  { known, limit, status }: { known: Set<string>; limit: number; status?: string },
): Promise<Run[]> {
  const [{ AT_ONCE }, { runMessage }] = await Promise.all([
    import("../../src/mirror/batches.ts"),
    import("../../src/api/grpc/views.ts"),
  ]);
  const runs: Run[] = [];
  await fromMirror(project, async (mirror) => {
    const ids = (await mirror.runIds()).filter((id) => !known.has(id));
    const read = (id: string) => mirror.run(id).catch(leaveOutDamaged);
    for (let at = 0; at < ids.length && runs.length < limit; at += AT_ONCE) {
      for (const run of await Promise.all(ids.slice(at, at + AT_ONCE).map(read))) {
        const [root, ...descendants] = run?.actors.map(({ record }) => record) ?? [];
        if (!root || root.kind === "supervisor" || (status && root.status !== status)) continue;
        runs.push(runMessage({ ...root, model: "", live: false, node: "mirror" }, descendants));
      }
    }
  });
  return runs;
}

function leaveOutDamaged(error: unknown): undefined {
  if (!(error instanceof ChidoriError) || error.retryable) throw error;
  warn(`Left out: ${error.message}`);
}
