// What one can do to another actor, the same for child actors and detached agents once the target is found.
import { downMessage, outcomeOf, watchedOutcome } from "../actor/announce.ts";
import { post, tell, tellMonitor } from "../actor/post.ts";
import type { CallContext, StoreCall } from "../actor/store-call.ts";
import { type ActorRecord, isSettled, type Watcher } from "../protocol/actor.ts";
import type { Result } from "../protocol/journal.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import { nonEmpty, timeoutOf } from "./args.ts";

const ASK_TIMEOUT_MS = 30_000;
/** How long a stop lets a call in flight go on. */
export const STOP_GRACE_MS = 60_000;

export interface Addressing {
  /** Throws if the target is unknown. */
  find(target: Json | undefined, context: CallContext): ActorRecord;
  /** The same, for a target that the caller means to join or stop. */
  findOwn(target: Json | undefined, context: CallContext): ActorRecord;
  /** The caller as its messages' receivers see it. */
  senderId(caller: ActorRecord): string;
}

function watch(target: ActorRecord, on: Watcher["on"], { tx, actor, key }: CallContext): Result | undefined {
  const outcome = watchedOutcome(tx, target, on);
  if (outcome) return outcome;
  const watched = tx.edit(target.id);
  watched.watchers = [...(watched.watchers ?? []), { id: actor.id, key, on }];
  return undefined;
}

export function addressedCalls({
  find,
  findOwn,
  senderId,
}: Addressing): Record<"send" | "ask" | "join" | "stop" | "monitor", StoreCall> {
  const messageOf = (args: JsonObject, caller: ActorRecord) => ({
    name: nonEmpty(args.name, "the name of a message"),
    payload: args.payload ?? null,
    from: { kind: "agent", id: senderId(caller) },
  });
  const askTimeoutOf = (args: JsonObject): number => (args.timeoutMs == null ? ASK_TIMEOUT_MS : timeoutOf(args));

  const join: StoreCall = {
    start: (args, context) => watch(findOwn(args.target, context), timeoutOf(args) > 0 ? "pause" : "sleep", context),
    wait: (args) => ({ timeoutMs: timeoutOf(args) }),
    onTimeout(args, context) {
      const { tx, actor, key } = context;
      const target = tx.edit(findOwn(args.target, context).id);
      target.watchers = target.watchers?.filter((watcher) => watcher.id !== actor.id || watcher.key !== key);
      return outcomeOf(tx, target);
    },
  };

  return {
    join,
    send: {
      start(args, context) {
        const seq = post(context.tx, find(args.to, context), messageOf(args, context.actor));
        return { value: { delivered: seq !== undefined } };
      },
    },
    ask: {
      start(args, context) {
        const { tx, actor, key } = context;
        const replyTo = {
          id: actor.id,
          key,
          deadline: askTimeoutOf(args) > 0 ? tx.now + askTimeoutOf(args) : Number.MAX_SAFE_INTEGER,
        };
        const target = find(args.to, context);
        const seq = post(tx, target, { ...messageOf(args, actor), replyTo });
        return seq === undefined ? { error: `ask: ${args.to} has ${target.status}, so it cannot reply` } : undefined;
      },
      wait: (args) => ({ timeoutMs: askTimeoutOf(args) }),
      onTimeout: (args) => ({
        error: `ask: ${args.to} did not reply to ${args.name} within ${askTimeoutOf(args)} ms (timed out)`,
      }),
    },
    stop: {
      ...join,
      start(args, context) {
        const target = findOwn(args.target, context);
        if (!isSettled(target.status))
          tell(context.tx, target.id, { do: "stop", as: "stopped", graceMs: STOP_GRACE_MS });
        return watch(target, "end", context);
      },
    },
    monitor: {
      start(args, context) {
        const { tx, actor } = context;
        const target = tx.edit(find(args.target, context).id);
        const { watchers = [] } = target;
        if (watchers.some((watcher) => watcher.id === actor.id && watcher.key === undefined)) return { value: null };
        actor.monitoring = (actor.monitoring ?? 0) + 1;
        if (isSettled(target.status)) tellMonitor(tx, actor.id, downMessage(target));
        else target.watchers = [...watchers, { id: actor.id, on: "end" }];
        return { value: null };
      },
    },
  };
}
