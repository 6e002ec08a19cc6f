export interface Backoff {
  backoffMs: number;
  maxBackoffMs: number;
}

/**
 * The wait before restart number `attempt`, counted from 1. It doubles each time. `random`, in [0, 1), adds up to a
 * quarter, so that children which failed together do not all come back together. It never exceeds `maxBackoffMs`.
 */
export function backoffMs(limits: Backoff, attempt: number, random: number): number {
  // 2 ** 1024 is Infinity, and zero times that is NaN.
  const doubledMs = limits.backoffMs * 2 ** Math.min(attempt - 1, 64);
  return Math.min(Math.round(doubledMs * (1 + random / 4)), limits.maxBackoffMs);
}
