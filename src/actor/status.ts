import { type LifeEvent, nextLife } from "../../supervisor/lifecycle.ts";
import { type ActorRecord, isSettled } from "../protocol/actor.ts";
import type { Json } from "../protocol/json.ts";
import type { Reader } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";

/** The only way in which a status changes. */
export function advance(tx: Tx, actor: ActorRecord, event: LifeEvent): void {
  const status = nextLife(actor.status, event);
  if (status === actor.status) return;
  if (isSettled(actor.status)) tx.enliven(actor);
  actor.status = status;
  actor.since = tx.now;
}

/** Its program is loaded or could be: it is neither down nor settled. */
export const isUp = ({ status }: ActorRecord): boolean =>
  status === "running" || status === "waiting" || status === "paused";

/** Only a branch may live while its parent does not. */
export const lacksParent = (store: Reader, { kind, parent }: ActorRecord): boolean =>
  parent !== undefined && kind !== "branch" && isSettled(store.require(parent).status);

/** Writes a lifecycle event into the journal, where `agents logs` finds it. */
export function note(tx: Tx, actor: ActorRecord, text: string): void {
  tx.append(actor.id, [{ is: "note", at: tx.now, text }]);
}

export function withOutput(store: Reader, actor: ActorRecord): ActorRecord & { output?: Json } {
  return actor.status === "completed" ? { ...actor, output: store.end(actor)?.value ?? null } : actor;
}
