// A supervisor as an actor. It has no program: each step reads its orders and its deadline, and writes orders.
import type { ActorRecord } from "../protocol/actor.ts";
import type { Json } from "../protocol/json.ts";
import type { Tx } from "../store/tx.ts";
import type { Birth } from "./birth.ts";

/** Acts on the supervisor's `orders` and `dueAt`, and leaves them, `busy` and `status` as they should stand. */
export function stepSupervisor(_tx: Tx, _supervisor: ActorRecord): void {
  throw new Error("Supervisors cannot run yet.");
}

/** Makes a detached agent that starts under the named supervisor. */
export function spawnSupervised(_tx: Tx, _supervisor: ActorRecord, _birth: Birth): ActorRecord & { name: string } {
  throw new Error("Supervisors cannot run yet.");
}

/** The ids of a supervisor's children, in start order. */
export function supervisedIds(_supervisor: { supervision?: Json }): string[] {
  return [];
}
