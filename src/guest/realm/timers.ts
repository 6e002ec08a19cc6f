// Timers on the run's clock, with the handles that Node gives.
import type { Timer } from "../kernel/timers.ts";
import { currentRun } from "./current.ts";

type Callback = (...args: unknown[]) => void;

/** About a century, which keeps a deadline a valid date. */
const MAX_DELAY_MS = 2 ** 42;

/** Only handles that a program has turned into numbers are listed. */
const numberedTimeouts = () => ({ count: 0, byId: new Map<number, Timeout>() });

function queueMicrotask(callback: () => void): void {
  if (typeof callback !== "function") throw new TypeError("queueMicrotask takes a function");
  const run = currentRun();
  run.refuseInStep("queueMicrotask");
  Promise.resolve().then(() => {
    try {
      callback();
    } catch (error) {
      run.fail(error);
    }
  });
}

class Timeout {
  readonly #callback: () => void;
  readonly #delayMs: number;
  readonly #repeats: boolean;
  #timer: Timer | undefined;
  #id: number | undefined;

  constructor(callback: Callback, delay: unknown, args: unknown[], repeats: boolean) {
    if (typeof callback !== "function") throw new TypeError("A timer's callback must be a function");
    this.#callback = () => callback.apply(this, args);
    this.#delayMs = Math.min(Math.max(Math.ceil(Number(delay)) || 0, repeats ? 1 : 0), MAX_DELAY_MS);
    this.#repeats = repeats;
    this.refresh();
  }

  refresh(): this {
    const timer = currentRun().setTimer(this.#delayMs, () => {
      if (this.#repeats) this.refresh();
      else this.close();
      // See `inOwnMicrotask`.
      queueMicrotask(this.#callback);
    });
    if (this.#timer) this.#timer.fire = undefined;
    this.#timer = timer;
    return this;
  }

  close(): this {
    const run = currentRun();
    run.refuseInStep("Clearing a timer");
    if (this.#timer) this.#timer.fire = undefined;
    if (this.#id) run.shared(numberedTimeouts, numberedTimeouts).byId.delete(this.#id);
    return this;
  }

  /** A run ends with its handler, whatever timers remain, so these change nothing. */
  ref(): this {
    return this;
  }
  unref(): this {
    return this;
  }
  hasRef(): boolean {
    return true;
  }

  [Symbol.toPrimitive](): number {
    if (this.#id) return this.#id;
    const numbered = currentRun().shared(numberedTimeouts, numberedTimeouts);
    this.#id = ++numbered.count;
    numbered.byId.set(this.#id, this);
    return this.#id;
  }

  toJSON(): number {
    return Number(this);
  }
}

function clear(handle: unknown): void {
  if (handle instanceof Timeout) handle.close();
  else if (handle) currentRun().shared(numberedTimeouts, numberedTimeouts).byId.get(Number(handle))?.close();
}

export const timerGlobals = {
  setTimeout: (callback: Callback, delay?: unknown, ...args: unknown[]) => new Timeout(callback, delay, args, false),
  setInterval: (callback: Callback, delay?: unknown, ...args: unknown[]) => new Timeout(callback, delay, args, true),
  setImmediate: (callback: Callback, ...args: unknown[]) => new Timeout(callback, 0, args, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
  queueMicrotask,
};
