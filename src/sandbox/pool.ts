import { availableParallelism } from "node:os";
import { limitsFrom } from "./limits.ts";
import { type Pool, PooledGuest } from "./pooled-guest.ts";
import type { Sandbox } from "./sandbox.ts";
import { SharedExecutors } from "./shared-executors.ts";
import { SoloExecutors } from "./solo-executors.ts";
import { Suspects } from "./suspects.ts";

export interface SandboxOptions {
  /** Read for the limits. No executor sees it. */
  env: NodeJS.ProcessEnv;
  /** The most shared executors. Default: half of the cores, which leaves the rest to the host, and at most 8. */
  executors?: number;
}

/** Starts the first executor at once, so that it gets ready while the caller does. */
export function createSandbox({ env, executors }: SandboxOptions): Sandbox {
  const limits = limitsFrom(env);
  const pool: Pool = {
    shared: new SharedExecutors(limits.shared, executors ?? Math.min(availableParallelism() >> 1, 8)),
    solo: new SoloExecutors(limits.alone),
    suspects: new Suspects(limits.alone),
    lastGuest: 0,
    closed: false,
  };
  return {
    open: (spec, objects) => new PooledGuest(pool, spec, objects),
    executors: () => [...pool.shared.statuses(), ...pool.solo.statuses()],
    async close() {
      pool.closed = true;
      await Promise.all([pool.shared.close(), pool.solo.close()]);
    },
  };
}
