// How an actor goes down, and what that does to those around it.
import { type ActorRecord, isSettled, type Settled } from "../protocol/actor.ts";
import type { Tx } from "../store/tx.ts";
import { announce } from "./announce.ts";
import { forfeitHolds } from "./budget.ts";
import { answerAsk, settleOwed, tell } from "./post.ts";
import { advance } from "./status.ts";

const EVENTS = { completed: "complete", failed: "fail", stopped: "stop" } as const;

/** Leaves nothing for a driver to do, and fences off whatever of it is still running. */
export function standDown(tx: Tx, actor: ActorRecord): void {
  actor.epoch++;
  actor.busy = false;
  actor.dueAt = actor.deadline = actor.stopping = actor.restartAt = actor.starting = undefined;
  forfeitHolds(tx, actor);
}

/** Ends an actor's present life. Its supervisor, if it has one, decides what follows; else it has settled. */
export function goDown(tx: Tx, actor: ActorRecord, as: Settled, error?: string): void {
  if (!actor.supervisor) {
    finish(tx, actor, as, error);
    return;
  }
  standDown(tx, actor);
  advance(tx, actor, "go-down");
  actor.downAs = as;
  actor.error = error;
  tell(tx, actor.supervisor, { do: "child-down", id: actor.id, as, error });
}

/** Settles an actor, after stopping its descendants. A paused branch outlives all but a stop, to be resumed later. */
export function finish(tx: Tx, actor: ActorRecord, as: Settled, error?: string): void {
  const spares = (child: ActorRecord): boolean =>
    as !== "stopped" && child.kind === "branch" && child.status === "paused" && !child.fork;
  stopDescendants(tx, actor, (child) => !spares(child));
  settle(tx, actor, as, error);
}

/** Stops, at once and whoever drives them, the chosen children of `actor` with all their descendants. */
export function stopDescendants(tx: Tx, actor: ActorRecord, chosen: (child: ActorRecord) => boolean): void {
  if (actor.liveChildren === undefined) return;
  const children = tx.readable(tx.childIds(actor.id, "live"));
  const doomed = children.filter(chosen).flatMap((child) => tx.family(child.id, "live"));
  for (const { id, status } of doomed.reverse()) {
    if (isSettled(status)) continue;
    const descendant = tx.edit(id);
    descendant.orphaned = true;
    // Its driver has to hear of it only if there is something to abort or forget.
    if (descendant.epoch > 0) tx.poked.add(id);
    settle(tx, descendant, "stopped");
  }
}

function settle(tx: Tx, actor: ActorRecord, as: Settled, error?: string): void {
  standDown(tx, actor);
  advance(tx, actor, EVENTS[as]);
  actor.error = error;
  actor.downAs = undefined;
  if (actor.questions.length > 0) actor.withdrawn = actor.questions.filter((question) => question.kind === "input");
  actor.questions = [];
  actor.waits = actor.waits.map(({ seq, fn, since }) => ({ seq, fn, since }));
  const refusal = { error: `ask: ${actor.name ?? actor.id} ${as} before it replied${error ? `: ${error}` : ""}` };
  settleOwed(tx, actor, refusal);
  for (const { replyTo } of tx.mail(actor)) if (replyTo) answerAsk(tx, replyTo, refusal);
  countChild(tx, actor, -1);
  announce(tx, actor);
}

/** Keeps the parent's count of live actors. One whose last has gone must look again at what it waits for. */
export function countChild(tx: Tx, child: ActorRecord, delta: 1 | -1): void {
  if (!child.parent || child.kind === "branch") return;
  const parent = tx.edit(child.parent);
  parent.liveChildren = (parent.liveChildren ?? 0) + delta;
  const { spawned } = tx.edit(child.root);
  if (spawned) spawned.live += delta;
  if (parent.liveChildren === 0 && parent.waits.some((wait) => wait.fn === "receive")) tx.poked.add(parent.id);
}
