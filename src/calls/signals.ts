import { mailboxOf, settleOwed } from "../actor/post.ts";
import type { StoreCall } from "../actor/store-call.ts";
import { DOWN } from "../protocol/actor.ts";
import type { JsonObject } from "../protocol/json.ts";
import { invalid, nonEmpty, timeoutOf } from "./args.ts";

function namesOf({ name, names = [name ?? null] }: JsonObject): string[] | undefined {
  const isValid =
    Array.isArray(names) && names.length > 0 && names.every((each) => typeof each === "string" && each !== "");
  return isValid ? (names as string[]) : undefined;
}

/** `signal`, `signal_any` and `alarm`: takes the oldest message with one of the names. */
export const signal: StoreCall = {
  start(args) {
    if (!namesOf(args)) throw invalid("a signal needs at least one name, and each must be a non-empty string");
    return undefined;
  },
  wait: (args) => ({ names: namesOf(args), timeoutMs: timeoutOf(args) }),
  onTimeout(args) {
    const [name = null, ...others] = namesOf(args) ?? [];
    return { value: { name: others.length === 0 ? name : null, payload: null, from: null, timedOut: true } };
  },
};

/** A `signal` that is meant for actors' traffic, and so fails in a run that has none to hear from. */
export const receive: StoreCall = {
  ...signal,
  onIdle(args, { actor }) {
    if (actor.kind !== "run" || actor.liveChildren || actor.monitoring) return undefined;
    const names = namesOf(args)?.join(", ");
    if (actor.spawned?.actors) {
      const remedy = `Also receive "${DOWN}" to hear of one that fails.`;
      return {
        error: `receive(${names}) would block forever: every actor has settled and no message matches. ${remedy}`,
      };
    }
    if (timeoutOf(args) > 0) return undefined;
    return {
      error: `receive(${names}) would block forever: no actor is live. Spawn one, pass timeoutMs, or use signal.`,
    };
  },
};

export const pollSignal: StoreCall = {
  start(args, { tx, actor }) {
    const mail = tx.firstMail(mailboxOf(tx, actor).id, nonEmpty(args.name, "pollSignal: the name"));
    return mail ? { takes: mail } : { value: null };
  },
};

export const reply: StoreCall = {
  start(args, { tx, actor }) {
    if (typeof args.to === "string") settleOwed(tx, actor, { value: args.value ?? null }, args.to);
    return { value: null };
  },
};
