import { isListeningFor, post } from "../actor/post.ts";
import { ChidoriError } from "../errors.ts";
import type { ActorRecord, DeadLetter, Message } from "../protocol/actor.ts";
import type { Outcome } from "../protocol/journal.ts";
import type { Json } from "../protocol/json.ts";
import { checkNesting } from "../protocol/limits.ts";
import { isIdle } from "../protocol/outcome.ts";
import { AGENT_NAMES, type Reader } from "../store/reader.ts";
import type { Control, Page, Receipt, SendRequest } from "./control.ts";
import type { Host } from "./host.ts";
import { carryOn, changeTarget, resolveTarget } from "./targets.ts";
import { waitFor } from "./waiting.ts";

const ID_KEPT_MS = 86_400_000;
/** For a key that only guards a retry between nodes: far longer than one goes on for. */
export const RETRY_KEY_KEPT_MS = 300_000;

function checkMessage({ name, payload, from }: Message): Message {
  if (name === "") throw new ChidoriError("INVALID", "A message needs a name.");
  checkNesting([payload, from], "The message");
  return { name, payload, from };
}

/** A dead driver's resident actors are taken up unasked, so sends to them go straight in, and stay in order. */
const isResident = (actor: ActorRecord): boolean => actor.resident;

export async function send(host: Host, request: SendRequest): Promise<Receipt> {
  const { id, idKeptMs = ID_KEPT_MS, until } = request;
  const message = checkMessage(request);
  const { seq, woken } = await changeTarget(
    host,
    request.target,
    (tx, actor): { seq: number | undefined; woken?: ActorRecord } => {
      const addressee = actor.parent ? actor.id : (actor.name ?? actor.id);
      const earlier = id === undefined ? undefined : tx.receipt(addressee, id, idKeptMs);
      if (earlier !== undefined) return { seq: earlier };
      const wakes = isListeningFor(actor, message.name) && isIdle(actor) && !tx.poked.has(actor.id);
      const seq = post(tx, actor, message);
      if (seq !== undefined && id !== undefined) tx.putReceipt(addressee, id, idKeptMs, seq);
      if (wakes) carryOn(host, tx, actor, until ?? "accepted");
      return { seq, woken: wakes ? actor : undefined };
    },
    isResident,
  );
  const receipt = { delivered: seq !== undefined, seq: seq ?? 0 };
  return until && woken ? { ...receipt, view: await waitFor(host, woken, until) } : receipt;
}

export async function ask(host: Host, request: Parameters<Control["ask"]>[0]): Promise<Json> {
  const { runtime, clock, waiters } = host;
  const { target, name, timeoutMs, retryKey } = request;
  const message = checkMessage(request);
  const key = retryKey ?? host.store.randomId();
  const { promise, resolve, reject } = Promise.withResolvers<Outcome>();
  const timedOut = (): void =>
    reject(new ChidoriError("TIMED_OUT", `No reply to ${name} came within ${timeoutMs} ms (timed out).`));
  const cancelTimeout = timeoutMs > 0 ? clock.after(timeoutMs, timedOut) : undefined;
  runtime.asks.set(key, resolve);
  waiters.add(reject);
  try {
    const sending = changeTarget(host, target, (tx, actor) => {
      if (retryKey && tx.receipt(actor.id, retryKey, RETRY_KEY_KEPT_MS) !== undefined) return;
      const deadline = timeoutMs > 0 ? tx.now + timeoutMs : Number.MAX_SAFE_INTEGER;
      if (post(tx, actor, { ...message, replyTo: { driver: runtime.drivers.me.id, key, deadline } }) === undefined) {
        throw new ChidoriError("WRONG_STATE", `${actor.name ?? actor.id} has ${actor.status}, so it cannot reply.`);
      }
      if (retryKey) tx.putReceipt(actor.id, retryKey, RETRY_KEY_KEPT_MS, actor.mailSeq);
      carryOn(host, tx, actor, "rest");
    });
    const [, { value = null, error }] = await Promise.all([sending, promise]);
    if (error !== undefined) throw new ChidoriError("WRONG_STATE", error);
    return value;
  } finally {
    cancelTimeout?.();
    runtime.asks.delete(key);
    waiters.delete(reject);
  }
}

export function deadLetters(
  { store }: Host,
  { target, after, limit }: Parameters<Control["deadLetters"]>[0],
): Page<DeadLetter> {
  const actor = target === undefined ? undefined : resolveTarget(store, target);
  const page = store.deadLetters(limit, after);
  const isWanted = ({ actorId, agent }: DeadLetter): boolean =>
    !actor || actorId === actor.id || actorId.startsWith(`${actor.id}/`) || (!actor.parent && agent === actor.name);
  return { items: page.filter(isWanted), next: page.length === limit ? page.at(-1)?.id : undefined };
}

function requireDeadLetter(store: Reader, id: string): DeadLetter {
  const letter = store.deadLetter(id);
  if (letter) return letter;
  throw new ChidoriError("NOT_FOUND", `There is no dead letter ${id}.`, "`chidori dead-letters list` shows them.");
}

/** Puts a dead letter at the end of its agent's mailbox, or its successor's. One that cannot be delivered is kept. */
export const redrive = ({ store }: Host, { id }: { id: string }): Promise<{ delivered: boolean }> =>
  store.write((tx) => {
    const letter = requireDeadLetter(tx, id);
    const { name, payload, from, actorId, agent } = letter;
    const actor = (actorId.includes("/") ? undefined : tx.named(AGENT_NAMES, agent)) ?? tx.actor(actorId);
    const delivered = actor !== undefined && post(tx, actor, { name, payload, from }) !== undefined;
    if (delivered) tx.removeDeadLetter(letter);
    return { delivered };
  });

export const dropDeadLetter = ({ store }: Host, { id }: { id: string }): Promise<void> =>
  store.write((tx) => tx.removeDeadLetter(requireDeadLetter(tx, id)), true);
