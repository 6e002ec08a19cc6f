// What passes between the actors of different nodes.
import type { ActorRecord, Message, Order } from "./actor.ts";
import type { JsonObject } from "./json.ts";

/** A store call, to be made on the node that has its target. Its result goes back as an order. */
export interface RelayedCall {
  fn: string;
  args: JsonObject;
  seq: number;
  key: string;
  caller: Pick<ActorRecord, "id" | "root" | "program" | "settings">;
  /** The call was made before, and now its time is up. */
  timedOut?: true;
}

export type Parcel = { call: RelayedCall } | { to: string; order: Order } | { to: string; down: Message };

/** Counts up for each node's life. A receiver drops what is not past the last stamp that it saw for an address. */
export interface Stamp {
  origin: string;
  seq: number;
}

export interface Envelope extends Stamp {
  /** `agent:<name>`, `memory:<namespace>` or a run id. */
  address: string;
  parcel: Parcel;
}

export const isRunId = (text: string): boolean => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(text);
