/** The limits of a process that is restarted by itself, with no siblings to think of. */
export interface Allowance {
  maxRestarts: number;
  backoffMs: number;
  /** Running this long without a crash resets the count. */
  forgiveAfterMs?: number;
}

export interface Streak {
  crashes: number;
  startedAt: number;
}

export type CrashVerdict = { kind: "give-up" } | { kind: "restart"; atMs: number; streak: Streak };

/** Doubling stops here, short of a time that no date can hold. */
const LONGEST_BACKOFF_MS = 365 * 86_400_000;

export function chargeCrash(allowance: Allowance, streak: Streak | undefined, nowMs: number): CrashVerdict {
  const { maxRestarts, backoffMs, forgiveAfterMs = Number.POSITIVE_INFINITY } = allowance;
  const earlier = streak && nowMs - streak.startedAt < forgiveAfterMs ? streak.crashes : 0;
  if (earlier >= maxRestarts) return { kind: "give-up" };
  const atMs = nowMs + Math.min(backoffMs * 2 ** Math.min(earlier, 64), LONGEST_BACKOFF_MS);
  return { kind: "restart", atMs, streak: { crashes: earlier + 1, startedAt: atMs } };
}
