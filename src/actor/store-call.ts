import type { ActorRecord } from "../protocol/actor.ts";
import type { Result } from "../protocol/journal.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import type { ModuleRef } from "../protocol/program.ts";
import type { Mail } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";

export interface CallContext {
  readonly tx: Tx;
  /** The caller, open for editing. */
  readonly actor: ActorRecord;
  readonly seq: number;
  /** Names this call in an order that settles it. */
  readonly key: string;
  readonly payload: Json | undefined;
  /** The call came from another node, and `actor` is a copy of a few of its fields. */
  readonly isRelayed?: true;
}

export interface WaitSpec {
  /** The messages that settle it. */
  names?: string[];
  timeoutMs?: number;
}

/** A result, or the message that the call takes. */
export type Settlement = Result | { takes: Mail };

/**
 * A host call that only touches the store. What it does and its record are one transaction, so it happens exactly
 * once. `args` come from the guest; a `ChidoriError` thrown here rejects the call.
 */
export interface StoreCall {
  /** Modules that must be pinned before it starts. */
  modules?(args: JsonObject): ModuleRef[];
  /** Runs once. Returning nothing leaves the call to a message, a timeout or an order. */
  start?(args: JsonObject, context: CallContext): Settlement | undefined;
  /** What it waits for. Asked again whenever the actor is loaded, so it depends on `args` alone. */
  wait?(args: JsonObject): WaitSpec;
  /** Returning nothing leaves the call to an order. */
  onTimeout?(args: JsonObject, context: CallContext): Result | undefined;
  /** Asked when the actor is idle with no message for this call; a result ends a wait that is hopeless. */
  onIdle?(args: JsonObject, context: CallContext): Result | undefined;
}

export type StoreCalls = ReadonlyMap<string, StoreCall>;
