/** Time as the runtime sees it. Tests and the simulator pass their own. */
export interface Clock {
  now(): number;
  /** Calls `action` once, about `delayMs` from now. Returns a function that cancels it. */
  after(delayMs: number, action: () => void): () => void;
}

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: Date.now,
  after(delayMs, action) {
    if (delayMs <= 0) {
      const immediate = setImmediate(action);
      return () => clearImmediate(immediate);
    }
    const timeout = setTimeout(action, Math.min(delayMs, LONGEST_TIMEOUT_MS));
    return () => clearTimeout(timeout);
  },
};
