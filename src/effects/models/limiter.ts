import type { Clock } from "../../clock.ts";

const MINUTE_MS = 60_000;

/** Decides when a request may go to one provider, for all runs in the process. Requests go in order of arrival. */
export class Limiter {
  readonly #clock: Clock;
  readonly #perMinute: number | undefined;
  /** When the latest requests left, oldest first: at most `#perMinute` of them. */
  readonly #sentAt: number[] = [];
  /** One entry for each model call that waits, so it is bounded by the calls in flight. */
  readonly #waiting = new Set<() => void>();
  #pausedUntil = 0;
  #cancelTimer: (() => void) | undefined;

  constructor(clock: Clock, perMinute: number | undefined) {
    this.#clock = clock;
    this.#perMinute = perMinute;
  }

  /** Holds back every request for `delayMs`. */
  pause(delayMs: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, this.#clock.now() + delayMs);
  }

  /** Resolves when one request may go. */
  async admit(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (this.#waiting.size === 0 && this.#take()) return;
    await untilAborted(signal, (go) => {
      this.#waiting.add(go);
      if (!this.#cancelTimer) this.#release();
      return () => {
        this.#waiting.delete(go);
        if (this.#waiting.size === 0) this.#release();
      };
    });
  }

  #waitMs(): number {
    const isFull = this.#sentAt.length === this.#perMinute;
    const freeAt = isFull ? (this.#sentAt[0] as number) + MINUTE_MS : 0;
    return Math.max(freeAt, this.#pausedUntil) - this.#clock.now();
  }

  #take(): boolean {
    if (this.#waitMs() > 0) return false;
    if (this.#perMinute && this.#sentAt.push(this.#clock.now()) > this.#perMinute) this.#sentAt.shift();
    return true;
  }

  #release(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    for (const go of this.#waiting) {
      if (!this.#take()) {
        this.#cancelTimer = this.#clock.after(this.#waitMs(), () => this.#release());
        return;
      }
      this.#waiting.delete(go);
      go();
    }
  }
}

/** Waits until `start` calls `done`. An abort calls the function that `start` returned, and rejects. */
export function untilAborted(signal: AbortSignal, start: (done: () => void) => () => void): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = () => {
      cancel();
      reject(signal.reason);
    };
    signal.addEventListener("abort", abort, { once: true });
    const cancel = start(() => {
      signal.removeEventListener("abort", abort);
      resolve();
    });
  });
}
