import type { Backoff } from "./backoff.ts";

export const STRATEGIES = ["one_for_one", "one_for_all", "rest_for_one"] as const;
export type Strategy = (typeof STRATEGIES)[number];

export const LIFETIMES = ["permanent", "transient", "temporary"] as const;
export type Lifetime = (typeof LIFETIMES)[number];

/** How a supervisor treats its children. It gives up on more than `intensity` restarts within `periodMs`. */
export interface Flags extends Backoff {
  strategy: Strategy;
  intensity: number;
  periodMs: number;
}

export const DEFAULT_FLAGS: Flags = {
  strategy: "one_for_one",
  intensity: 5,
  periodMs: 60_000,
  backoffMs: 1_000,
  maxBackoffMs: 30_000,
};

export const DEFAULT_SHUTDOWN_MS = 5_000;
