// The ways in which one reaches an actor. All of them only write; the actor's driver does the rest.
import { ChidoriError } from "../errors.ts";
import { type ActorRecord, isSettled, type Message, type Order, type ReplyTo, rootIdOf } from "../protocol/actor.ts";
import type { Outcome } from "../protocol/journal.ts";
import type { Parcel } from "../protocol/parcel.ts";
import { type Reader, unlessDamaged } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";

/** A branch reads its parent's mailbox. */
export function mailboxOf(store: Reader, actor: ActorRecord): ActorRecord {
  let owner = actor;
  while (owner.kind === "branch" && owner.parent) owner = store.require(owner.parent);
  return owner;
}

/** The actor whose code made this one: its parent, looking past supervisors. */
export function spawnerOf(store: Reader, actor: ActorRecord): ActorRecord | undefined {
  let parent = actor.parent ? store.require(actor.parent) : undefined;
  while (parent?.kind === "supervisor") parent = parent.parent ? store.require(parent.parent) : undefined;
  return parent;
}

export const isListeningFor = (actor: ActorRecord, name: string): boolean =>
  actor.waits.some((wait) => wait.names?.includes(name));

/** Puts a message in a mailbox and returns its position, or undefined if the actor has settled. */
export function post(tx: Tx, to: ActorRecord, message: Message, { exempt = false } = {}): number | undefined {
  const owner = mailboxOf(tx, to);
  if (isSettled(to.status)) return undefined;
  if (owner.kind === "supervisor") {
    throw new ChidoriError("INVALID", `${owner.name ?? owner.id} is a supervisor.`, "Send to one of its children.");
  }
  if (!exempt && owner.mailCount >= owner.mailLimit) {
    const cause = `mailbox full: ${owner.name ?? owner.id} has ${owner.mailCount} unread messages.`;
    throw new ChidoriError("OVERLOADED", cause, "Try again when it has caught up.");
  }
  const seq = tx.putMail(owner.id, message);
  // One that is not listening looks at its mailbox when it next starts to.
  if (isListeningFor(owner, message.name)) tx.poked.add(owner.id);
  for (const borrower of owner.borrowers?.splice(0) ?? []) tx.poked.add(borrower);
  return seq;
}

/** An actor that is not in this store has been removed or, in a cluster, is on another node. A damaged one is lost. */
function isHere(tx: Tx, id: string, parcel: Parcel): boolean {
  if (unlessDamaged(() => tx.actor(id))) return true;
  if (tx.isClustered && !tx.tables.actors.has([id])) tx.sendAbroad(rootIdOf(id), parcel);
  return false;
}

/** Gives a monitor the one message that it asked for. */
export function tellMonitor(tx: Tx, id: string, down: Message): void {
  if (!isHere(tx, id, { to: id, down })) return;
  const monitor = tx.edit(id);
  monitor.monitoring = (monitor.monitoring ?? 1) - 1;
  post(tx, monitor, down, { exempt: true });
  tx.poked.add(id);
}

export function tell(tx: Tx, id: string, order: Order): void {
  if (!isHere(tx, id, { to: id, order })) return;
  const actor = tx.edit(id);
  actor.orders ??= [];
  actor.orders.push(order);
  tx.poked.add(id);
}

/** How the receiver of an ask names it. */
export const askToken = (replyTo: ReplyTo): string => `${"id" in replyTo ? replyTo.id : replyTo.driver}:${replyTo.key}`;

export function answerAsk(tx: Tx, replyTo: ReplyTo, outcome: Outcome): void {
  if ("id" in replyTo) tell(tx, replyTo.id, { do: "settle", key: replyTo.key, outcome });
  else tx.replies.push({ driver: replyTo.driver, key: replyTo.key, outcome });
}

/** Answers the asks that an actor has taken: the one named by `token`, or all. */
export function settleOwed(tx: Tx, actor: ActorRecord, outcome: Outcome, token?: string): void {
  const isAnswered = (replyTo: ReplyTo): boolean => token === undefined || askToken(replyTo) === token;
  for (const replyTo of actor.owed?.filter(isAnswered) ?? []) answerAsk(tx, replyTo, outcome);
  const left = actor.owed?.filter((replyTo) => !isAnswered(replyTo));
  actor.owed = left?.length ? left : undefined;
}
