import { gc } from "../control/gc.ts";
import type { Host } from "../control/host.ts";
import { messageOf } from "../errors.ts";
import type { Log } from "../telemetry/log.ts";

const SHORTEST_INTERVAL_MS = 1000;
const LONGEST_INTERVAL_MS = 60_000;

/** Removes this node's runs that finished more than `retainMs` ago, now and then. Returns a function that stops it. */
export function startRetention(host: Host, retainMs: number, log: Log): () => Promise<void> {
  let sweeping: Promise<void> | undefined;
  const sweep = async () => {
    try {
      // A client that is waiting for a result has a moment to read it, even with `--retain 0`.
      const { removed } = await gc(host, { olderThanMs: Math.max(retainMs, SHORTEST_INTERVAL_MS) });
      if (removed > 0) log("debug", "Removed finished runs", { removed });
    } catch (error) {
      log("warn", `Cannot remove finished runs: ${messageOf(error)}`);
    }
    sweeping = undefined;
  };
  const intervalMs = Math.min(Math.max(retainMs / 10, SHORTEST_INTERVAL_MS), LONGEST_INTERVAL_MS);
  const timer = setInterval(() => (sweeping ??= sweep()), intervalMs);
  return async () => {
    clearInterval(timer);
    await sweeping;
  };
}
