import { type ActorRecord, isSettled } from "../protocol/actor.ts";
import type { Table } from "./disk.ts";

const MOST_KEPT = 4096;

/** Nothing nested in it is ever changed in place, so a shallow copy is as good as a parse. */
const isFlat = (actor: ActorRecord): boolean =>
  actor.questions.length === 0 &&
  !actor.orders &&
  !actor.borrowers &&
  !actor.spawned &&
  !actor.budget &&
  !actor.supervision;

/** Spares a busy actor's record from being parsed in each commit. The store is still read, and has the last word. */
export class RecentRecords {
  readonly #byId = new Map<string, { text: string; actor: ActorRecord }>();

  encode(actor: ActorRecord): string {
    const text = JSON.stringify(actor);
    if (this.#byId.size >= MOST_KEPT) this.#byId.clear();
    if (!isSettled(actor.status) && isFlat(actor)) this.#byId.set(actor.id, { text, actor });
    else this.#byId.delete(actor.id);
    return text;
  }

  recall(id: string, actors: Table): ActorRecord | undefined {
    const recent = this.#byId.get(id);
    return recent && actors.get([id]) === recent.text ? { ...recent.actor, questions: [] } : undefined;
  }
}
