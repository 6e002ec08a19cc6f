// What follows the end of a handler: settling, continuing as new, a dead letter, or a restart.
import { chargeCrash } from "../../supervisor/restart.ts";
import { type ActorRecord, isSettled, type Message, pidOf, SPAWNING_CALLS } from "../protocol/actor.ts";
import { applyRewinds, type Begin, type End, type Entry, isEvent, type Settle } from "../protocol/journal.ts";
import { isObject } from "../protocol/json.ts";
import type { Tx } from "../store/tx.ts";
import { beginning } from "./birth.ts";
import { forfeitHolds } from "./budget.ts";
import { countChild, finish, goDown, standDown, stopDescendants } from "./ending.ts";
import { switchProgram } from "./pins.ts";
import { settleOwed, tell } from "./post.ts";
import {
  beforeEnd,
  beforeMessage,
  type Cut,
  lastMessage,
  survivorsOf,
  trailingFailedCalls,
  trailingFailures,
} from "./rewind.ts";
import { advance, isUp, note } from "./status.ts";

/** For a detached agent, this long without a crash resets its allowance. */
const FORGIVE_AFTER_MS = 60_000;
const DEAD_LETTERS_PER_CRASH = 10;
/** How much of its log an actor keeps through a clean restart. */
const KEPT_LOG_LINES = 50;

export const standingJournal = (tx: Tx, actor: ActorRecord): Entry[] => applyRewinds(tx.journal(actor)).standing;

const firstLine = (text: string): string => text.split("\n", 1)[0] as string;

/** Acts on a handler's end, which is in the journal by now. */
export function conclude(tx: Tx, actor: ActorRecord, { next, error, diverged }: End): void {
  if (next) {
    const { input, original = input } = tx.begin(actor);
    startAfresh(tx, actor, [{ ...beginning(tx, next.input), original }]);
  } else if (error === undefined) goDown(tx, actor, "completed");
  else if (diverged) goDown(tx, actor, "failed", error);
  else if (!survivesPoison(tx, actor, error)) crash(tx, actor, error);
}

/** Sets aside the message that the actor died on, where its policy says so. True if it can go on at no charge. */
function survivesPoison(tx: Tx, actor: ActorRecord, error: string): boolean {
  const { mode, poison } = actor.restart;
  if (mode !== "clean" && poison === "fail") return false;
  const journal = standingJournal(tx, actor);
  const index = lastMessage(journal);
  if (index === undefined) return false;
  if (mode === "clean") {
    keepDeadLetter(tx, actor, journal[index] as Settle, error);
    return false;
  }
  if (trailingFailedCalls(journal)) return false;
  const handled = journal.slice(0, index).filter((entry) => entry.is === "settle" && entry.mail !== undefined).length;
  const count = (actor.poisoned?.handled === handled ? actor.poisoned.count : 0) + 1;
  actor.poisoned = { count: count % DEAD_LETTERS_PER_CRASH, handled };
  skipMessage(tx, actor, journal, index, error);
  return count < DEAD_LETTERS_PER_CRASH;
}

function keepDeadLetter(tx: Tx, actor: ActorRecord, taken: Settle, error: string): void {
  const { name, payload, from, replyTo } = taken.value as Omit<Message, "replyTo"> & { replyTo?: string };
  const id = tx.newId();
  tx.putDeadLetter({ id, actorId: actor.id, agent: actor.name ?? actor.id, name, payload, from, error, at: tx.now });
  if (replyTo) settleOwed(tx, actor, { error: `ask: the message became a dead letter: ${firstLine(error)}` }, replyTo);
}

function skipMessage(tx: Tx, actor: ActorRecord, journal: Entry[], index: number, error: string): void {
  keepDeadLetter(tx, actor, journal[index] as Settle, error);
  const cut = journal.slice(index);
  const spawns = new Set(
    cut.flatMap((entry) => (entry.is === "call" && SPAWNING_CALLS.includes(entry.fn) ? [entry.seq] : [])),
  );
  const pids = new Set(
    cut.flatMap((entry) =>
      entry.is === "settle" && spawns.has(entry.seq) && isObject(entry.value) ? [entry.value.pid] : [],
    ),
  );
  const forks = new Set(cut.flatMap((entry) => (entry.is === "call" && entry.fn === "branch" ? [entry.seq] : [])));
  stopDescendants(tx, actor, (child) => (child.fork ? forks.has(child.spawnSeq as number) : pids.has(pidOf(child))));
  rewind(tx, actor, journal, beforeMessage(journal, index));
  note(tx, actor, `dead letter: ${firstLine(error)}`);
}

function crash(tx: Tx, actor: ActorRecord, error: string): void {
  const { mode, maxRestarts, backoffMs } = actor.restart;
  const allowance = {
    maxRestarts: mode === "never" || actor.supervisor ? 0 : maxRestarts,
    backoffMs,
    forgiveAfterMs: actor.kind === "agent" ? FORGIVE_AFTER_MS : undefined,
  };
  const verdict = chargeCrash(allowance, actor.streak, tx.now);
  if (verdict.kind === "give-up") {
    goDown(tx, actor, "failed", error);
    return;
  }
  standDown(tx, actor);
  advance(tx, actor, "go-down");
  actor.error = error;
  actor.restarts++;
  actor.streak = verdict.streak;
  actor.restartAt = verdict.atMs;
}

/** Brings back an actor that is down or settled: with its state, or from its input. One that completed starts clean. */
export function comeBack(tx: Tx, actor: ActorRecord, mode: "clean" | "resume", skipsMessage = false): void {
  const journal = standingJournal(tx, actor);
  const end = journal.findLast((entry) => entry.is === "end");
  const cause = actor.error === undefined ? "" : ` after: ${firstLine(actor.error)}`;
  const isFirstStart = actor.seen === 0 && !end;
  const poison = skipsMessage ? lastMessage(journal) : undefined;
  const isClean = !isFirstStart && (mode === "clean" || (end !== undefined && end.error === undefined && !end.next));
  if (isClean) {
    // A sibling's crash must not make the message that this child had in hand vanish with its journal.
    const inHand = actor.supervisor && (actor.downAs ?? actor.status) === "stopped" ? lastMessage(journal) : undefined;
    if (inHand !== undefined) {
      keepDeadLetter(tx, actor, journal[inHand] as Settle, end?.error ?? "stopped while it was handling this message");
    }
    const { input, original = input, files } = journal[0] as Begin;
    const log = journal.filter((entry) => entry.is === "print" || entry.is === "note").slice(-KEPT_LOG_LINES);
    stopDescendants(tx, actor, () => true);
    startAfresh(tx, actor, [beginning(tx, original, files), ...log]);
  } else if (poison !== undefined) skipMessage(tx, actor, journal, poison, actor.error ?? "skipped");
  else if (end?.error !== undefined)
    rewind(tx, actor, journal, (!end.diverged && trailingFailures(journal)) || beforeEnd(journal));
  if (!isFirstStart) note(tx, actor, `restarted (${isClean ? "clean" : "resume"})${cause}`);
  bringUp(tx, actor, { withOrphans: !isClean });
}

/** Has an actor go on from its journal as it now stands. */
export function bringUp(tx: Tx, actor: ActorRecord, { withOrphans }: { withOrphans: boolean }): void {
  if (isSettled(actor.status)) {
    countChild(tx, actor, 1);
    if (withOrphans) reviveOrphans(tx, actor);
  }
  advance(tx, actor, isUp(actor) ? "work" : "come-back");
  actor.epoch++;
  actor.error = actor.restartAt = actor.downAs = actor.orphaned = undefined;
  // The next step drops those whose call no longer stands.
  actor.questions.push(...(actor.withdrawn ?? []));
  actor.withdrawn = undefined;
  actor.starting = actor.supervisor ? true : undefined;
  actor.busy = true;
  tx.poked.add(actor.id);
}

/** The children that were stopped only because `actor` ended go on with it. */
export function reviveOrphans(tx: Tx, actor: ActorRecord): void {
  if (actor.liveChildren === undefined) return;
  const ids = [...tx.childIds(actor.id, "live"), ...tx.childIds(actor.id, "settled")];
  for (const { id, orphaned, since } of tx.readable(ids)) {
    // Those stopped earlier, by a clean restart or a dead letter, stay so.
    if (!orphaned || since !== actor.since) continue;
    Object.assign(tx.edit(id), { driver: actor.driver, resident: actor.resident });
    tell(tx, id, { do: "restart", mode: "resume", counted: false });
  }
}

/** Fails an actor that cannot even be loaded, with no restart, so that it keeps no other from running. */
export function quarantine(tx: Tx, id: string, error: string): void {
  const actor = tx.edit(id);
  actor.orders = undefined;
  if (isSettled(actor.status)) return;
  if (actor.supervisor) tell(tx, actor.supervisor, { do: "child-down", id, as: "stopped", error });
  finish(tx, actor, "failed", error);
}

export function rewind(tx: Tx, actor: ActorRecord, journal: Entry[], cut: Cut): void {
  const kept = journal.slice(0, cut.keep);
  const seqs = new Set(kept.flatMap((entry) => (entry.is === "call" ? [entry.seq] : [])));
  const redo = cut.redo.filter((seq) => seqs.delete(seq));
  tx.append(actor.id, [{ is: "rewind", at: tx.now, keep: cut.keep, redo }, ...survivorsOf(journal, cut)]);
  actor.generation++;
  forfeitHolds(tx, actor);
  actor.seen = Math.min(actor.seen, kept.filter(isEvent).length);
  actor.questions = actor.questions.filter((question) => seqs.has(question.seq));
  actor.timerAt = undefined;
  actor.busy = true;
}

/** Replaces the journal with one of the next generation. */
export function startAfresh(tx: Tx, actor: ActorRecord, [begin, ...rest]: Entry[]): void {
  settleOwed(tx, actor, { error: `ask: ${actor.name ?? actor.id} started afresh before it replied` });
  tx.clearJournal(actor.id);
  tx.append(actor.id, [{ ...(begin as Begin), generation: ++actor.generation }, ...rest]);
  if (actor.nextProgram) switchProgram(tx, actor, actor.nextProgram);
  actor.questions = [];
  actor.timerAt = actor.poisoned = actor.sent = undefined;
  actor.busy = true;
}
