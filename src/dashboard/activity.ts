import type { RunEvent } from "../actor/events.ts";
import { tokensOf } from "./rows.ts";
import type { Bucket, Series } from "./shapes.ts";

const BUCKET_MS = 5000;
const KEPT_BUCKETS = (24 * 3_600_000) / BUCKET_MS;
const POINTS = 60;

const emptyBucket = (): Bucket => ({ completed: 0, failed: 0, calls: 0, usd: 0, tokens: 0, unpriced: false });

/** Throughput and cost over the last day, counted from this process's commits whether or not anyone is looking. */
export class Activity {
  /** By time in units of `BUCKET_MS`, oldest first. A quiet period has none. */
  readonly #buckets = new Map<number, Bucket>();

  hear(event: RunEvent): void {
    if (event.type !== "commit") return;
    const { actor, was, entries } = event;
    const bucket = this.#bucketAt(Math.floor(actor.updatedAt / BUCKET_MS));
    if (actor.status === "completed" && was !== "completed") bucket.completed++;
    const threw = entries.some((entry) => entry.is === "end" && entry.error !== undefined);
    if (threw || (actor.status === "failed" && was === "running")) bucket.failed++;
    for (const entry of entries) {
      if (entry.is === "call") bucket.calls++;
      // A model's reply in an actor's first commit is a replayed one, and was not paid for.
      if (entry.is !== "settle" || !entry.usage || was === undefined) continue;
      bucket.usd += entry.usage.costUsd ?? 0;
      bucket.unpriced ||= entry.usage.costUsd === undefined;
      bucket.tokens += tokensOf(entry.usage);
    }
  }

  /** The last `windowMs`, up to a day, in equal periods. The newest is still filling. */
  series(windowMs: number, nowMs: number): Series {
    const width = Math.max(1, Math.ceil(Math.min(windowMs / BUCKET_MS, KEPT_BUCKETS) / POINTS));
    const first = (Math.floor(nowMs / BUCKET_MS / width) + 1 - POINTS) * width;
    const buckets = Array.from({ length: POINTS }, emptyBucket);
    for (const [time, { completed, failed, calls, usd, tokens, unpriced }] of this.#buckets) {
      const sum = buckets[Math.floor((time - first) / width)];
      if (!sum) continue;
      sum.completed += completed;
      sum.failed += failed;
      sum.calls += calls;
      sum.usd += usd;
      sum.tokens += tokens;
      sum.unpriced ||= unpriced;
    }
    return { startMs: first * BUCKET_MS, periodMs: width * BUCKET_MS, buckets };
  }

  #bucketAt(time: number): Bucket {
    const known = this.#buckets.get(time);
    if (known) return known;
    for (const oldest of this.#buckets.keys()) {
      if (oldest > time - KEPT_BUCKETS) break;
      this.#buckets.delete(oldest);
    }
    const bucket = emptyBucket();
    this.#buckets.set(time, bucket);
    return bucket;
  }
}
