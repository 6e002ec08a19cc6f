import type { ActorRecord, RunImage } from "../protocol/actor.ts";
import { actorStatus, branchIdOf, pendingPrompt } from "../protocol/outcome.ts";
import { actorsOf } from "./image.ts";
import { isoTime } from "./manifest.ts";

export const branchActors = (image: RunImage): ActorRecord[] =>
  actorsOf(image)
    .map(({ record }) => record)
    .filter(({ kind }) => kind === "branch");

export function branchOf(branch: ActorRecord) {
  return {
    branchId: branchIdOf(branch),
    label: branch.name ?? "",
    status: actorStatus(branch),
    branchSeq: branch.spawnSeq ?? 0,
    branchIndex: Number(/\d+$/.exec(branch.id)?.[0]),
    pendingPrompt: pendingPrompt(branch) ?? null,
    source: branch.source,
    updatedAt: isoTime(branch.updatedAt),
  };
}

/** What `chidori branches` prints. */
export const branchesOf = (image: RunImage) => branchActors(image).map(branchOf);
