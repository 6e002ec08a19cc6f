import { type ActorRecord, isSettled, type Order } from "../protocol/actor.ts";
import type { Tx } from "../store/tx.ts";
import { goDown } from "./ending.ts";
import { comeBack } from "./recovery.ts";
import { isUp, lacksParent } from "./status.ts";

/** The step of an actor that has no program running: it is backing off, awaits its supervisor, or has settled. */
export function stepDown(tx: Tx, actor: ActorRecord): void {
  const orders = actor.orders ?? [];
  // What settles a call is kept for when it comes back, as is all that follows the order to.
  const kept: Order[] = [];
  actor.orders = undefined;
  for (const order of orders) {
    if (isUp(actor) || order.do === "settle") kept.push(order);
    else if (order.do === "restart") {
      if (lacksParent(tx, actor)) continue;
      if (order.counted) actor.restarts++;
      comeBack(tx, actor, order.mode, order.skipMessage);
    } else if (isSettled(actor.status)) continue;
    else if (order.do === "stop") goDown(tx, actor, order.as, order.reason);
  }
  if (kept.length > 0) actor.orders = [...kept, ...(actor.orders ?? [])];
  if (actor.restartAt !== undefined && actor.restartAt <= tx.now) {
    comeBack(tx, actor, actor.restart.mode === "clean" ? "clean" : "resume");
  }
  actor.dueAt = actor.restartAt;
}
