import type { Flags } from "./spec.ts";

export type Verdict = { kind: "restart"; recentMs: number[] } | { kind: "escalate" };

/** Counts one more restart against a sliding window, which includes both its ends. */
export function chargeRestart(flags: Flags, pastMs: readonly number[], nowMs: number): Verdict {
  const recentMs = [...pastMs, nowMs].filter((atMs) => nowMs - atMs <= flags.periodMs);
  return recentMs.length > flags.intensity ? { kind: "escalate" } : { kind: "restart", recentMs };
}
