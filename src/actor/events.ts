import type { PromptEvent } from "../effects/effect.ts";
import type { ActorRecord, ActorStatus } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";

/** What this process tells of the actors that it drives. */
export type RunEvent =
  /** A commit is on disk. `entries` were appended at `position` of the journal; 0 means that it began afresh. */
  | { type: "commit"; actor: ActorRecord; was: ActorStatus | undefined; position: number; entries: Entry[] }
  | { type: "prompt"; actor: ActorRecord; event: PromptEvent }
  | { type: "warning"; actor: ActorRecord; text: string };

export type Listener = (event: RunEvent) => void;

/** Passes events to those who follow one run, and to those who follow all. */
export class Events {
  readonly #listeners = new Map<string | undefined, Set<Listener>>();

  subscribe(runId: string | undefined, listener: Listener): () => void {
    const listeners = this.#listeners.get(runId) ?? new Set();
    this.#listeners.set(runId, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(runId);
    };
  }

  followed(runId: string): boolean {
    return this.#listeners.has(runId);
  }

  emit(event: RunEvent): void {
    for (const listener of this.#listeners.get(undefined) ?? []) listener(event);
    for (const listener of this.#listeners.get(event.actor.root) ?? []) listener(event);
  }
}
