// A stored actor in the words that programs and clients know.
import { type ActorRecord, type ActorStatus, pidOf, type Wait } from "./actor.ts";
import type { Json } from "./json.ts";

type Viewed = ActorRecord & { output?: Json };

export type AgentStatus = "running" | "hibernating" | "paused" | "completed" | "failed" | "stopped";

export type AgentOutcome = {
  name: string;
  runId: string;
  restarts: number;
  status: AgentStatus;
  output: Json;
  error: string | null;
  waitingFor: string[] | null;
  deadline: string | null;
};

/** The names of the messages that would wake it. */
export const waitingFor = (actor: ActorRecord): string[] => [
  ...new Set(actor.waits.flatMap((wait) => wait.names ?? [])),
];

export const finishedCalls = ({ calls, unfinished = 0 }: ActorRecord): number => calls - unfinished;

/** Its first `signal` or `alarm`: the waits that count as a pause. */
export const signalWait = (actor: ActorRecord): Wait | undefined =>
  actor.waits.find((wait) => wait.fn === "signal" || wait.fn === "signal_any");

/** Idle, with nothing delivered to it that it has yet to look at. */
export const isIdle = (actor: ActorRecord): boolean =>
  (actor.status === "waiting" || actor.status === "paused") && actor.dueAt !== 0 && !actor.orders;

export function agentStatus(actor: ActorRecord): AgentStatus {
  if (actor.status === "restarting") return "running";
  if (actor.status !== "waiting") return actor.status;
  const asleep = actor.deadline !== undefined || actor.waits.some((wait) => wait.names);
  return asleep && actor.dueAt !== 0 ? "hibernating" : "running";
}

export function agentOutcome(actor: Viewed): AgentOutcome {
  const names = waitingFor(actor);
  return {
    name: actor.name ?? actor.id,
    runId: actor.id,
    restarts: actor.restarts,
    status: agentStatus(actor),
    output: actor.output ?? null,
    error: actor.error ?? null,
    waitingFor: names.length > 0 ? names : null,
    deadline: actor.deadline === undefined ? null : new Date(actor.deadline).toISOString(),
  };
}

export const actorStatus = ({ status }: ActorRecord): Exclude<ActorStatus, "restarting"> =>
  status === "restarting" ? "running" : status;

/** What a paused actor or branch is waiting for, in one line. */
export function pendingPrompt(actor: ActorRecord): string | undefined {
  const [question] = actor.questions;
  if (question?.kind === "input") return question.prompt;
  if (question?.kind === "approval") return `approval required: ${question.target}`;
  if (question) return "budget used up";
  const names = actor.status === "paused" && signalWait(actor)?.names;
  return names ? `waiting on signal: ${names.join(", ")}` : undefined;
}

/** The one key that goes with a settled or paused status. */
export function outcomeDetail(actor: Viewed): { output?: Json; error?: string; pendingPrompt?: string } {
  if (actor.status === "completed") return { output: actor.output ?? null };
  if (actor.status === "failed") return { error: actor.error };
  return actor.status === "paused" ? { pendingPrompt: pendingPrompt(actor) } : {};
}

export const actorOutcome = (actor: Viewed): Json => ({
  pid: pidOf(actor),
  status: actor.status === "waiting" ? "running" : actorStatus(actor),
  restarts: actor.restarts,
  ...outcomeDetail(actor),
});

export const branchIdOf = (branch: Pick<ActorRecord, "id">): string => branch.id.replace("/", "-");

export const branchOutcome = (branch: Viewed): Json => ({
  label: branch.name ?? "",
  branchId: branchIdOf(branch),
  ...(branch.status === "stopped"
    ? { status: "failed", error: branch.error ?? "stopped" }
    : { status: branch.status, ...outcomeDetail(branch) }),
});
