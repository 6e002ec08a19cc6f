// Tells those who wait on an actor (joins, monitors, its spawner, a branch call) what has become of it.
import { type ActorRecord, DOWN, isSettled, type Message, pidOf, type Watcher } from "../protocol/actor.ts";
import type { Outcome } from "../protocol/journal.ts";
import { actorOutcome, agentOutcome, branchOutcome, isIdle, pendingPrompt, signalWait } from "../protocol/outcome.ts";
import type { Tx } from "../store/tx.ts";
import { post, spawnerOf, tell, tellMonitor } from "./post.ts";
import { withOutput } from "./status.ts";

/** Paused for an answer or a signal. A budget pauses the whole tree, so nobody in it is told to go on without. */
export const isPausedForAnswer = (actor: ActorRecord): boolean =>
  actor.status === "paused" && !actor.questions.some((question) => question.kind === "budget" || question.attended);

/** Only a message from outside could move it. */
const isAsleep = (actor: ActorRecord): boolean =>
  !actor.parent &&
  actor.status === "waiting" &&
  isIdle(actor) &&
  actor.deadline === undefined &&
  !actor.liveChildren &&
  actor.waits.length > 0 &&
  actor.waits.every((wait) => wait.names);

export const outcomeOf = (tx: Tx, actor: ActorRecord): Outcome => ({
  value: (actor.parent ? actorOutcome : agentOutcome)(withOutput(tx, actor)),
});

/** What a call that watches `actor` in this way settles with, if it is time. */
export function watchedOutcome(tx: Tx, actor: ActorRecord, on: Watcher["on"]): Outcome | undefined {
  if (isSettled(actor.status) || (on !== "end" && isPausedForAnswer(actor) && isIdle(actor)))
    return outcomeOf(tx, actor);
  if (on !== "sleep" || !isAsleep(actor)) return undefined;
  return {
    error: `agents.join: ${actor.name} is hibernating with no deadline, so this would wait for ever. Pass timeoutMs.`,
  };
}

export function downMessage(actor: ActorRecord): Message {
  const pid = actor.parent ? pidOf(actor) : actor.id;
  const payload = {
    pid,
    name: actor.name ?? null,
    status: actor.status,
    error: actor.error ?? null,
    pendingPrompt: pendingPrompt(actor) ?? null,
    restarts: actor.restarts,
  };
  return { name: DOWN, payload, from: { kind: "agent", id: pid } };
}

/** Called whenever an actor has gone idle or settled. */
export function announce(tx: Tx, actor: ActorRecord): void {
  const told = actor.watchers ? tellWatchers(tx, actor, actor.watchers) : undefined;
  if (actor.fork) advanceFork(tx, actor);
  if (actor.kind === "branch" || !actor.parent) return;
  const pausedOn = isPausedForAnswer(actor) ? (actor.questions[0]?.id ?? String(signalWait(actor)?.since)) : undefined;
  const isNews = pausedOn === undefined ? actor.status === "failed" && !actor.supervisor : pausedOn !== actor.pausedOn;
  actor.pausedOn = pausedOn ?? actor.pausedOn;
  const spawner = isNews ? spawnerOf(tx, actor) : undefined;
  if (spawner && !told?.has(spawner.id)) post(tx, spawner, downMessage(actor), { exempt: true });
}

/** Returns the monitors that were sent a down message. */
function tellWatchers(tx: Tx, actor: ActorRecord, watchers: Watcher[]): Set<string> {
  const told = new Set<string>();
  const left = watchers.filter(({ id, key, on }) => {
    const outcome = watchedOutcome(tx, actor, on);
    if (!outcome) return true;
    if (key !== undefined) tell(tx, id, { do: "settle", key, outcome });
    else {
      tellMonitor(tx, id, downMessage(actor));
      told.add(id);
    }
    return false;
  });
  actor.watchers = left.length > 0 ? left : undefined;
  return told;
}

const isAtRest = (branch: ActorRecord): boolean =>
  isSettled(branch.status) ? !branch.orphaned : isPausedForAnswer(branch);

/**
 * When a branch first ends or pauses, the next that is held back starts. The call settles when all are at rest at
 * once, since one that paused may have gone on meanwhile.
 */
function advanceFork(tx: Tx, branch: ActorRecord): void {
  if (!branch.fork || !isAtRest(branch)) return;
  const { key, ids, hasMadeWay } = branch.fork;
  branch.fork = { key, ids, hasMadeWay: true };
  const branches = ids.map((id) => tx.require(id));
  const next = !hasMadeWay && branches.find((sibling) => sibling.status === "restarting" && !sibling.orders);
  if (next) tell(tx, next.id, { do: "restart", mode: "resume", counted: false });
  if (!branches.every(isAtRest)) return;
  for (const id of ids) tx.edit(id).fork = undefined;
  const value = branches.map((sibling) => branchOutcome(withOutput(tx, sibling)));
  tell(tx, branch.parent as string, { do: "settle", key, outcome: { value } });
}
