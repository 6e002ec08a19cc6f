// What the store and other processes know of a live actor's calls.
import type { ActorRecord, Wait } from "../protocol/actor.ts";
import { signalWait } from "../protocol/outcome.ts";
import type { Tx } from "../store/tx.ts";
import { announce } from "./announce.ts";
import type { Ledger, Pending } from "./ledger.ts";
import { advance } from "./status.ts";

/** A fan-out may have thousands of open calls, and the record is written at every step. */
const LISTED_WAITS = 16;

const waitOf = ({ call, names, deadline }: Pending): Wait => ({
  seq: call.seq,
  fn: call.fn,
  since: call.at,
  names,
  deadline,
});

const earlier = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined || (b !== undefined && b < a) ? b : a;

export function earliestWait(ledger: Ledger): Pending | undefined {
  let earliest: Pending | undefined;
  for (const pending of ledger.timed) {
    if (!earliest || (pending.deadline as number) < (earliest.deadline as number)) earliest = pending;
  }
  return earliest;
}

export interface Activity {
  /** The program is computing, or has calls out. */
  busy: boolean;
  /** The program could be shown a deadline now. If not, it is looked at again when it answers. */
  quiet: boolean;
  timerAt: number | undefined;
}

export function summarise(tx: Tx, actor: ActorRecord, ledger: Ledger, { busy, quiet, timerAt }: Activity): void {
  actor.waits = [];
  for (const pending of ledger.pending.values()) {
    if (actor.waits.length === LISTED_WAITS) break;
    if (!pending.names) actor.waits.push(waitOf(pending));
  }
  for (const listener of ledger.listeners) actor.waits.push(waitOf(listener));
  if (actor.questions.length > 0)
    actor.questions = actor.questions.filter(({ seq, key }) => seq === 0 || ledger.byKey(key));
  if (actor.sent) actor.sent = actor.sent.filter((key) => ledger.byKey(key));
  actor.seen = ledger.seen;
  actor.calls = ledger.calls;
  actor.unfinished = ledger.unfinished.size || undefined;
  actor.busy = busy;
  actor.timerAt = timerAt;
  actor.deadline = ledger.end ? undefined : earlier(timerAt, earliestWait(ledger)?.deadline);

  const signal = signalWait(actor);
  const patienceMs = actor.kind === "branch" ? 0 : actor.idleTimeoutMs;
  const pausesAt = signal && patienceMs !== undefined && !busy ? signal.since + patienceMs : undefined;
  const isOverdue = pausesAt !== undefined && (patienceMs === 0 || pausesAt <= tx.now);
  actor.dueAt =
    actor.stopping?.deadline ?? (quiet ? earlier(actor.deadline, isOverdue ? undefined : pausesAt) : undefined);
  advance(tx, actor, busy ? "work" : actor.questions.length > 0 || isOverdue ? "pause" : "wait");
  if (busy) return;
  if (actor.session?.unlisted && (signal || actor.status === "paused"))
    actor.session = { ...actor.session, unlisted: undefined };
  announce(tx, actor);
}
