// What a run has in hand: what it waits for, and what it has started or promised to undo.
import { type ActorRecord, isSettled, pidOf, type RunImage, runSeq } from "../protocol/actor.ts";
import { isObject, type Json } from "../protocol/json.ts";
import { agentOutcome } from "../protocol/outcome.ts";
import { branchesOf } from "./branches.ts";
import { actorsOf, rootOf } from "./image.ts";
import { pendingOf } from "./manifest.ts";
import { resultOf } from "./record.ts";
import { RunRecorder } from "./recorder.ts";

export interface Compensation {
  name: string;
  agent: string;
  input: Json;
  /** The actor that registered it. */
  actor: ActorRecord;
  at: number;
}

/** The undo actions that a run and its descendants have registered, oldest first. */
export function compensationsOf(image: RunImage, recorders = new RunRecorder(image)): Compensation[] {
  const registered = actorsOf(image).flatMap(({ record: actor }) =>
    recorders
      .of(actor)
      .finished()
      .flatMap((finished) => {
        const { fn, args, at } = finished.call[1];
        if (fn !== "compensation" || resultOf(finished).error !== undefined || !isObject(args)) return [];
        return { name: String(args.name), agent: String(args.agent), input: args.input ?? {}, actor, at };
      }),
  );
  return registered.sort((a, b) => a.at - b.at);
}

/** The detached agents that a run has spawned. They are runs of their own, so an image does not hold them. */
export function spawnedAgentsOf(image: RunImage, recorders = new RunRecorder(image)) {
  return actorsOf(image).flatMap(({ record }) =>
    recorders
      .of(record)
      .finished()
      .flatMap((finished) => {
        const { fn, seq } = finished.call[1];
        const { value } = resultOf(finished);
        if (fn !== "spawn_agent" || !isObject(value)) return [];
        return { name: String(value.name), run_id: String(value.runId), spawned_at_seq: runSeq(record, seq) };
      }),
  );
}

/** `agents` are the records of those in `spawnedAgentsOf(image)` that can be found. The rest are `unknown`. */
export function holdingsOf(image: RunImage, agents: readonly ActorRecord[] = []) {
  const { record: root, mail } = rootOf(image);
  const recorders = new RunRecorder(image);
  const actors = actorsOf(image).map(({ record }) => record);
  return {
    run_id: root.id,
    status_hint: statusHint(root),
    pending: pendingOf(image, recorders),
    signal_inbox: { queued: mail.length, names: [...new Set(mail.map(({ name }) => name))] },
    host_promises_pending: isSettled(root.status) ? 0 : recorders.of(root).pending().length,
    actors: actors
      .filter((actor) => actor !== root && actor.kind !== "branch")
      .map((actor) => ({
        pid: pidOf(actor),
        name: actor.name ?? null,
        source: actor.source,
        settled: isSettled(actor.status),
        spawned_at_seq: recorders.of(actor).owner.spawnedBy ?? null,
      })),
    detached_agents: spawnedAgentsOf(image, recorders).map((spawned) => ({
      ...spawned,
      ...agentState(agents.find(({ id }) => id === spawned.run_id)),
    })),
    branches: branchesOf(image),
    compensations: { registered: compensationsOf(image, recorders).length, rolled_back: root.rolledBack === true },
  };
}

export type Holdings = ReturnType<typeof holdingsOf>;

function statusHint({ status, calls, seen }: ActorRecord): string {
  if (status === "completed" || status === "failed" || status === "paused") return status;
  if (status === "stopped") return "failed";
  if (status === "waiting") return "paused";
  return calls === 0 && seen === 0 ? "unstarted" : "unknown";
}

function agentState(agent: ActorRecord | undefined) {
  const { status = "unknown", waitingFor = null, deadline = null } = agent ? agentOutcome(agent) : {};
  return { status, waiting_for: waitingFor, deadline };
}
