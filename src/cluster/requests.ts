import type { Control, SendRequest } from "../control/control.ts";
import type { Host } from "../control/host.ts";
import { type Delivery, takeDelivery } from "./relay.ts";
import { type Handler, moved } from "./rpc.ts";
import { sendAll } from "./sends.ts";

/** A read can see a commit that the replica has yet to take, and must not tell of it until then. */
const READS = new Set(["get", "wait", "list", "export", "journal", "input"]);

/** What a life answers about its own store. `life` is undefined while the node is between two. */
export function storeRequests(
  host: Host,
  local: Control,
  life: () => string | undefined,
  shipped: () => Promise<void>,
): Record<string, Handler> {
  const { subscribe: _, backup: __, ...methods } = local;
  const handlers: Record<string, Handler> = {
    ...methods,
    sendAll: (requests: SendRequest[]) => sendAll(local, requests),
    deliver: (delivery: Delivery) => takeDelivery(host, delivery),
    holds: (runId: string) => host.store.actor(runId) !== undefined,
    hasDeadLetter: ({ id }: { id: string }) => host.store.deadLetter(id) !== undefined,
  };
  const answering =
    (op: string, handle: Handler): Handler =>
    async (args, from) => {
      const asked = life();
      if (asked === undefined) throw moved();
      try {
        const value = await handle(args, from);
        if (READS.has(op)) await shipped();
        return value;
      } catch (error) {
        // A refusal from a store that has just been given up says nothing about the run.
        throw asked === life() ? error : moved();
      }
    };
  return Object.fromEntries(Object.entries(handlers).map(([op, handle]) => [op, answering(op, handle)]));
}
