// Replays every journal of a recorded run against the code as it is now.
import { pidOf, type RunImage, runSeq } from "../protocol/actor.ts";
import { type GuestEnvironment, guestSpecOf } from "../protocol/guest-spec.ts";
import type { Pinned } from "../protocol/program.ts";
import { type ActorImage, actorsOf, beginOf, programOf, readerOf, settingsOf } from "../records/image.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type DryReplay, type DryReplayRequest, dryReplay } from "./dry-replay.ts";

export interface Replayer {
  sandbox: Sandbox;
  environment: GuestEnvironment;
  /** The code to replay on. Without it, and for the modules that it lacks, the run's own is used. */
  pinned?: Pinned;
}

export function replayRequest(image: RunImage, { record, entries }: ActorImage, replayer: Replayer): DryReplayRequest {
  const { sandbox, environment, pinned } = replayer;
  const stored = programOf(image, record.program);
  const program = { ...stored, modules: { ...stored.modules, ...pinned?.program.modules } };
  const entry = (record.id === record.root && pinned?.program.entry) || record.entry;
  return {
    sandbox,
    spec: guestSpecOf({ id: record.id, entry }, program, settingsOf(image, record), environment),
    objects: readerOf({ ...image.objects, ...pinned?.objects }),
    entries,
  };
}

/** The root's replay, with the first difference in any actor and the count of all their calls. */
export async function verifyRun(image: RunImage, replayer: Replayer): Promise<DryReplay> {
  const whole: DryReplay = { calls: 0 };
  for (const actor of actorsOf(image)) {
    const { record, entries } = actor;
    const isRoot = record.id === record.root;
    if (record.kind === "supervisor" || !beginOf(entries)) continue;
    // A descendant that was cut short may have been sent events that it never got to act on.
    const exact = isRoot || record.status === "completed";
    const { difference, end, calls } = await dryReplay({ ...replayRequest(image, actor, replayer), exact });
    whole.calls += calls;
    if (isRoot) Object.assign(whole, { end, difference });
    else if (difference && (exact || "at_seq" in difference)) {
      whole.difference ??= {
        ...difference,
        ...("at_seq" in difference && { at_seq: runSeq(record, difference.at_seq) }),
        message: `${difference.message} (in ${pidOf(record)})`,
      };
    }
  }
  return whole;
}
