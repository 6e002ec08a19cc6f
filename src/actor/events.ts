import type { PromptEvent } from "../effects/effect.ts";
import type { ActorRecord, ActorStatus } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";
import type { Change } from "../store/tx.ts";

/** What this process tells of the actors that it drives. */
export type RunEvent =
  /** A commit is on disk. `entries` were appended at `position` of the journal; 0 means that it began afresh. */
  | {
      type: "commit";
      actor: ActorRecord;
      was: ActorStatus | undefined;
      position: number;
      entries: Entry[];
      restarted?: boolean;
    }
  | { type: "prompt"; actor: ActorRecord; event: PromptEvent }
  | { type: "warning"; actor: ActorRecord; text: string };

/** One event for a change, and one more for each time that its journal was begun afresh. */
export function commitEvents({ actor, was, appends }: Change): RunEvent[] {
  const restarted = actor.restarts > (was?.restarts ?? 0);
  const [{ position, entries } = { position: actor.entries, entries: [] }, ...later] = appends;
  const events: RunEvent[] = [{ type: "commit", actor, was: was?.status, position, entries, restarted }];
  for (const append of later) events.push({ type: "commit", actor, was: actor.status, ...append });
  return events;
}

export type Listener = (event: RunEvent) => void;

type Listeners<Key> = Map<Key, Set<Listener>>;

function add<Key>(all: Listeners<Key>, key: Key, listener: Listener): () => void {
  const listeners = all.get(key) ?? new Set();
  all.set(key, listeners.add(listener));
  return () => {
    if (listeners.delete(listener) && listeners.size === 0) all.delete(key);
  };
}

/** Passes events to those who follow all runs, one run, or one actor. */
export class Events {
  readonly #byRun: Listeners<string | undefined> = new Map();
  readonly #byActor: Listeners<string> = new Map();

  subscribe(runId: string | undefined, listener: Listener): () => void {
    return add(this.#byRun, runId, listener);
  }

  /** Hears of one actor without following it, so nothing is streamed for this listener's sake. */
  watch(actorId: string, listener: Listener): () => void {
    return add(this.#byActor, actorId, listener);
  }

  watchedIds(): string[] {
    return [...this.#byActor.keys()];
  }

  followed(runId: string): boolean {
    return this.#byRun.has(runId);
  }

  emit(event: RunEvent): void {
    for (const listener of this.#byRun.get(undefined) ?? []) listener(event);
    for (const listener of this.#byRun.get(event.actor.root) ?? []) listener(event);
    for (const listener of this.#byActor.get(event.actor.id) ?? []) listener(event);
  }
}
