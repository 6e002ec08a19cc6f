import { setImmediate as microtasksDone } from "node:timers/promises";

/** Simulated time. One thing happens at a time, with all the promises that it resolves, and then time leaps. */
export class Timeline {
  elapsedMs = 0;
  /** Soonest last. */
  #events = [];

  after(delayMs, action) {
    const event = { atMs: this.elapsedMs + Math.max(delayMs, 0), action };
    this.#events.splice(this.#events.findLastIndex(({ atMs }) => atMs > event.atMs) + 1, 0, event);
    return () => (event.action = undefined);
  }

  sleep(delayMs) {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** Lets up to `forMs` pass, and stops early once `isDone`. */
  async run(forMs, isDone) {
    const untilMs = this.elapsedMs + forMs;
    await microtasksDone();
    for (let count = 0; this.#events.at(-1)?.atMs <= untilMs; count++) {
      if (isDone()) return;
      if (count > 200_000) throw new Error("livelock: events keep coming and time does not pass");
      const { atMs, action } = this.#events.pop();
      this.elapsedMs = atMs;
      if (!action) continue;
      action();
      await microtasksDone();
    }
    this.elapsedMs = untilMs;
  }
}
