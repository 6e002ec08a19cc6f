// In a cluster, a call whose agent or namespace is not in this store goes into the outbox in the transaction that
// records it. The node that has the target makes the very same call, and sends back what it settles with.
import { defaultAgentName } from "../actor/birth.ts";
import { debitShare } from "../actor/budget.ts";
import type { CallContext, Settlement, StoreCall } from "../actor/store-call.ts";
import { ChidoriError } from "../errors.ts";
import { DAEMON } from "../protocol/actor.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import { isRunId } from "../protocol/parcel.ts";
import type { Key } from "../store/disk.ts";
import { keyPart } from "../store/keys.ts";
import { AGENT_NAMES, type Reader } from "../store/reader.ts";
import { objectOr, spawnOptions } from "./args.ts";
import { namespaceOf } from "./memory.ts";

const agentAt = (name: Json | undefined): string | undefined =>
  typeof name !== "string" ? undefined : isRunId(name) ? name : `agent:${name}`;

const ADDRESSES: Record<string, (args: JsonObject) => string | undefined> = {
  memory: (args) => `memory:${namespaceOf(args)}`,
  spawn_agent: (args) => agentAt(objectOr(args.options).name),
  lookup_agent: (args) => agentAt(args.name),
  send_agent: (args) => agentAt(args.to),
  ask_agent: (args) => agentAt(args.to),
  join_agent: (args) => agentAt(args.target),
  stop_agent: (args) => agentAt(args.target),
  monitor_agent: (args) => agentAt(args.target),
  agent_status: (args) => agentAt(args.target),
};

/** The `meta` row that says that this store keeps a namespace of `memory` for its cluster. */
export const keeperKey = (address: string): Key => ["keeps", keyPart(address)];

export function holdsAddress({ tables }: Reader, address: string): boolean {
  if (address.startsWith("memory:")) return tables.meta.has(keeperKey(address));
  if (address.startsWith("agent:")) return tables.names.has([AGENT_NAMES, keyPart(address.slice("agent:".length))]);
  return tables.actors.has([keyPart(address)]);
}

export function reachingAbroad(fn: string, call: StoreCall): StoreCall {
  const addressOf = ADDRESSES[fn];
  if (!addressOf) return call;

  /** False if the call is to be made here. */
  const relay = (args: JsonObject, { tx, actor, seq, key, isRelayed }: CallContext, timedOut?: true): boolean => {
    const address = isRelayed || !tx.isClustered ? undefined : addressOf(args);
    if (address === undefined) return false;
    // An address that has moved here still waits its turn behind what was sent to it before.
    if (holdsAddress(tx, address) && tx.tables.outbox.scan([keyPart(address)], { limit: 1 }).length === 0) return false;
    if (!tx.driver(DAEMON)) {
      throw new ChidoriError(
        "UNAVAILABLE",
        `${address} is kept by this store's cluster.`,
        "Start chidorid here to reach it.",
      );
    }
    if (fn === "spawn_agent") debitShare(tx, actor, spawnOptions(objectOr(args.options)).budget);
    if (fn === "monitor_agent") actor.monitoring = (actor.monitoring ?? 0) + 1;
    const { id, root, program, settings } = actor;
    tx.sendAbroad(address, { call: { fn, args, seq, key, caller: { id, root, program, settings }, timedOut } });
    return true;
  };

  return {
    ...call,
    start(args, context): Settlement | undefined {
      // A name is claimed before the agent is made, so it must be known.
      const options = fn === "spawn_agent" && objectOr(args.options);
      const named = options
        ? { ...args, options: { ...options, name: options.name ?? defaultAgentName(context.tx.randomId()) } }
        : args;
      return relay(named, context) ? undefined : call.start?.(named, context);
    },
    onTimeout: (args, context) =>
      fn !== "ask_agent" && relay(args, context, true) ? undefined : call.onTimeout?.(args, context),
  };
}
