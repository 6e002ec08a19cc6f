// What `/metrics` exports. Every label has a closed set of values, and no scrape reads more than a few counters.
import { Counter, collectDefaultMetrics, exponentialBuckets, Gauge, Histogram, Registry } from "prom-client";
import type { RunEvent } from "../actor/events.ts";
import type { Service } from "../control/open.ts";
import { type ActorKind, type ActorStatus, isSettled } from "../protocol/actor.ts";
import type { Usage } from "../protocol/journal.ts";
import { VERSION } from "../version.ts";
import { Backlog } from "./backlog.ts";

const KINDS: ActorKind[] = ["run", "agent", "actor", "branch", "supervisor"];
const OUTCOMES: ActorStatus[] = ["completed", "failed", "stopped"];
const STATUSES: ActorStatus[] = ["running", "waiting", "paused", "restarting", ...OUTCOMES];
const TOKEN_TYPES = {
  input: "inputTokens",
  output: "outputTokens",
  cache_creation: "cacheCreationTokens",
  cache_read: "cacheReadTokens",
} as const;

export function createInstruments(service: Service) {
  const registry = new Registry();
  const named = (name: string, help: string, labelNames: string[] = []) => ({
    name: `chidori_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const counter = (...naming: Parameters<typeof named>) => new Counter(named(...naming));
  const gauge = (...naming: Parameters<typeof named>) => new Gauge(named(...naming));
  const histogram = (name: string, help: string, buckets: number[]) => new Histogram({ ...named(name, help), buckets });

  const started = counter("runs_started_total", "Runs and actors started.", ["kind"]);
  const finished = counter("runs_finished_total", "Runs and actors that settled, by outcome.", ["kind", "outcome"]);
  const crashes = counter("crashes_total", "Handlers that threw or broke a limit.", ["kind"]);
  const restarts = counter("restarts_total", "Actors that came back after going down.", ["kind"]);
  const calls = counter("calls_total", "Host calls made live.");
  const callErrors = counter("call_errors_total", "Host calls that failed.");
  const consumed = counter("messages_consumed_total", "Messages taken from a mailbox.");
  const tokens = counter("tokens_total", "Model tokens.", ["type"]);
  const cost = counter("cost_usd_total", "Estimated cost of the model calls that have a known price.");
  const unpriced = counter("unpriced_calls_total", "Model calls with no known price.");
  const commitTime = histogram(
    "commit_duration_seconds",
    "Time to make one group commit durable.",
    exponentialBuckets(0.00025, 2, 15),
  );
  const commitSize = histogram("commit_batch_size", "Actors changed by one group commit.", exponentialBuckets(1, 4, 8));
  const replayTime = histogram(
    "replay_duration_seconds",
    "Time to rebuild one actor from its journal.",
    exponentialBuckets(0.001, 4, 9),
  );
  const actors = gauge("actors", "Runs and actors in the store, by state.", ["kind", "status"]);
  const mail = gauge("mailbox_messages", "Unread messages in all mailboxes.");
  const deepest = gauge("mailbox_max_depth", "Unread messages in the fullest mailbox of a live actor.");
  const oldest = gauge("mailbox_oldest_age_seconds", "Age of the oldest unread message of a live actor.");
  const deadLetters = gauge("dead_letters", "Dead letters in the store.");
  const executors = gauge("executors", "Executor processes, by state.", ["status"]);
  const executorRestarts = counter("executor_restarts_total", "Executor processes that died and were replaced.");
  const guests = gauge("executor_guests", "Actors that are loaded in an executor.");
  const linked = service.node && gauge("nats_connected", "1 while this node reaches NATS.");
  const natsLag = service.node && gauge("nats_lag_seconds", "How long the commit in progress has waited for NATS.");
  const mirrorLag = gauge("mirror_lag_seconds", "Age of the oldest change that the mirror lacks; 0 with no mirror.");
  const healthy = gauge("healthy", "1 while the daemon takes work.");
  gauge("build_info", "Always 1.", ["version"]).set({ version: VERSION }, 1);
  collectDefaultMetrics({ register: registry, prefix: "chidori_", eventLoopMonitoringPrecision: 50 });
  // Gauges named as counters, which promtool refuses.
  for (const name of ["handles", "requests", "resources"])
    registry.removeSingleMetric(`chidori_nodejs_active_${name}_total`);

  // A series that first appears with its first event has no rate for that event.
  for (const kind of KINDS) {
    for (const series of [started, crashes, restarts]) series.inc({ kind }, 0);
    for (const outcome of OUTCOMES) finished.inc({ kind, outcome }, 0);
  }
  for (const type of Object.keys(TOKEN_TYPES)) tokens.inc({ type }, 0);

  const backlog = new Backlog();

  function onRunEvent(event: RunEvent): void {
    if (event.type !== "commit") return;
    const { actor, was, entries } = event;
    const { kind, status } = actor;
    backlog.saw(actor);
    if (was === undefined) started.inc({ kind });
    if (status !== was && isSettled(status)) finished.inc({ kind, outcome: status });
    if (event.restarted) restarts.inc({ kind });
    let made = 0;
    for (const entry of entries) {
      // What is older than its run was copied from another, to be replayed.
      if (entry.at < actor.createdAt) continue;
      if (entry.is === "call") made++;
      else if (entry.is === "end" && entry.error !== undefined) crashes.inc({ kind });
      else if (entry.is === "settle") {
        if (entry.error !== undefined) callErrors.inc();
        if (entry.mail !== undefined) consumed.inc();
        if (entry.usage) spend(entry.usage);
      }
    }
    if (made > 0) calls.inc(made);
  }

  function spend(usage: Usage): void {
    for (const [type, field] of Object.entries(TOKEN_TYPES)) tokens.inc({ type }, usage[field] ?? 0);
    if (usage.costUsd === undefined) unpriced.inc();
    else cost.inc(usage.costUsd);
  }

  async function scrape(): Promise<{ contentType: string; text: string }> {
    const census = await service.control.census();
    for (const kind of KINDS) for (const status of STATUSES) actors.set({ kind, status }, 0);
    for (const { kind, status, count } of census.actors) actors.set({ kind, status }, count);
    mail.set(census.mail);
    deadLetters.set(census.deadLetters);
    const { ageMs, depth } = backlog.worst(Date.now());
    oldest.set(ageMs / 1000);
    deepest.set(depth);

    const pool = service.sandbox().executors();
    for (const status of ["running", "restarting"])
      executors.set({ status }, pool.filter((one) => one.status === status).length);
    executorRestarts.reset();
    executorRestarts.inc(pool.reduce((sum, one) => sum + one.restarts, 0));
    guests.set(pool.reduce((sum, one) => sum + one.guests, 0));
    linked?.set(service.node?.isLinked ? 1 : 0);
    natsLag?.set((service.node?.lagMs ?? 0) / 1000);
    mirrorLag.set((service.mirror?.lagMs() ?? 0) / 1000);
    healthy.set(service.healthy() ? 1 : 0);
    return { contentType: registry.contentType, text: await registry.metrics() };
  }

  return {
    onRunEvent,
    onCommit({ durationMs, actors }: { durationMs: number; actors: number }): void {
      commitTime.observe(durationMs / 1000);
      commitSize.observe(actors);
    },
    onReplay: ({ durationMs }: { durationMs: number }): void => replayTime.observe(durationMs / 1000),
    scrape,
  };
}

export type Instruments = ReturnType<typeof createInstruments>;
