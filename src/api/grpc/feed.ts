import { Readable } from "node:stream";
import type { RunEvent } from "../../actor/events.ts";
import type { Control } from "../../control/control.ts";
import { ChidoriError } from "../../errors.ts";
import type { Entry } from "../../protocol/journal.ts";

const MOST_BEHIND = 50_000;
const POLL_MS = 1000;

export type FeedEvent = RunEvent | { type: "poll" };

/**
 * A run's events from this moment until `signal` aborts. A run that another process drives has none here, so a `poll`
 * comes now and then for the reader to look at the store.
 */
export function feedOf(control: Control, runId: string, signal: AbortSignal): AsyncIterable<FeedEvent> {
  const queue = new Readable({ objectMode: true, signal, read() {} });
  const unsubscribe = control.subscribe(runId, (event) => {
    if (queue.readableLength < MOST_BEHIND) queue.push(event);
    else queue.destroy(new ChidoriError("OVERLOADED", "This stream was read too slowly to keep up with the run."));
  });
  const poll = setInterval(() => queue.readableLength === 0 && queue.push({ type: "poll" }), POLL_MS);
  // The error reaches the reader when it next reads, which it may not have begun to do.
  queue.on("error", () => {});
  queue.on("close", () => {
    unsubscribe();
    clearInterval(poll);
  });
  return queue;
}

/** How far one journal has been read. What comes from the store and what comes from a feed overlap. */
export class Cursor {
  position = 0;
  /** Of the journal's first entry. It rises when the journal starts afresh. */
  generation = -1;

  /** Takes the entries from `position` on, and returns those that are new. */
  unseen(position: number, entries: Entry[]): Entry[] {
    const [first] = entries;
    if (position === 0 && first?.is === "begin" && first.generation > this.generation) {
      this.generation = first.generation;
      this.position = 0;
    }
    const unseen = entries.slice(Math.max(0, this.position - position));
    this.position = Math.max(this.position, position + entries.length);
    return unseen;
  }
}
