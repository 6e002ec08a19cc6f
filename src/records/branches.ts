import type { ActorRecord, RunImage } from "../protocol/actor.ts";
import { actorsOf } from "./image.ts";
import { isoTime } from "./manifest.ts";

export const branchIdOf = (branch: ActorRecord): string => branch.id.replaceAll("/", "-");

export const branchActors = (image: RunImage): ActorRecord[] =>
  actorsOf(image)
    .map(({ record }) => record)
    .filter(({ kind }) => kind === "branch");

export function branchOf(branch: ActorRecord) {
  const pendingPrompt = pendingPromptOf(branch);
  return {
    branchId: branchIdOf(branch),
    label: branch.name ?? "",
    status: pendingPrompt === null ? branch.status : "paused",
    branchSeq: branch.spawnSeq ?? 0,
    branchIndex: Number(/\d+$/.exec(branch.id)?.[0]),
    pendingPrompt,
    source: branch.source,
    updatedAt: isoTime(branch.updatedAt),
  };
}

/** What `chidori branches` prints. */
export const branchesOf = (image: RunImage) => branchActors(image).map(branchOf);

function pendingPromptOf({ questions: [question], waits, status }: ActorRecord): string | null {
  if (question?.kind === "input") return question.prompt;
  if (question?.kind === "approval") return `approval required: ${question.target}`;
  const names = status === "waiting" || status === "paused" ? waits.flatMap(({ names = [] }) => names) : [];
  return names.length > 0 ? `waiting on signal: ${names.join(", ")}` : null;
}
