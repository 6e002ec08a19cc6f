// The store holds each recipe's next tick. Moving it on and creating the tick's run are one transaction, so a tick
// fires once however the daemon ends, and all the ticks that it missed fire as one.
import { createRun } from "../actor/birth.ts";
import type { Log } from "../actor/world.ts";
import type { Host } from "../control/host.ts";
import { provision } from "../control/launch.ts";
import { ChidoriError, messageOf } from "../errors.ts";
import { DAEMON } from "../protocol/actor.ts";
import type { Pinned } from "../protocol/program.ts";
import type { Reader } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";
import { nextTickMs } from "./cron.ts";
import type { Recipe } from "./manifest.ts";

type Ticks = Record<string, { schedule: string; dueAtMs?: number }>;

const KEY = ["schedules"];
/** A timer does not follow the wall clock through a suspend or a correction, so none is long. */
const LONGEST_WAIT_MS = 60_000;
const RETRY_AFTER_MS = 1_000;

const ticksIn = (store: Reader): Ticks => store.meta<Ticks>(KEY) ?? {};

function dueAtMsOf(ticks: Ticks, { name, schedule }: Recipe): number {
  return (ticks[name]?.schedule === schedule ? ticks[name].dueAtMs : undefined) ?? Number.POSITIVE_INFINITY;
}

/** A schedule that is new or has changed counts from now. One that has gone is forgotten. */
export function recordSchedules(tx: Tx, recipes: readonly Recipe[]): void {
  const former = ticksIn(tx);
  const ticks = recipes.map(({ name, schedule }) => [
    name,
    former[name]?.schedule === schedule ? former[name] : { schedule, dueAtMs: nextTickMs(schedule, tx.now) },
  ]);
  tx.setMeta(KEY, Object.fromEntries(ticks));
}

/** Each run takes the file as it is then. If that does not compile, the tick passes. */
async function fire(host: Host, recipe: Recipe, dueAtMs: number, log: Log): Promise<void> {
  const { name, schedule, input } = recipe;
  let pinned: Pinned | undefined;
  try {
    pinned = await host.compiler.pin(recipe.file, host.dir);
  } catch (error) {
    if (!(error instanceof ChidoriError)) throw error;
    log("error", `Skipped a scheduled run of ${name}: ${error.message}`);
  }
  // In a cluster every node moves its own tick on, and one of them starts the run.
  const code = (await host.placement.claimTick(name, dueAtMs)) ? pinned : undefined;
  const run = await host.store.write((tx) => {
    const ticks = ticksIn(tx);
    if (dueAtMsOf(ticks, recipe) !== dueAtMs) return undefined;
    tx.setMeta(KEY, { ...ticks, [name]: { schedule, dueAtMs: nextTickMs(schedule, Math.max(tx.now, dueAtMs)) } });
    return (
      code &&
      createRun(tx, tx.newId(), DAEMON, { ...provision(host, tx, code, recipe), kind: "run", input, session: {} })
    );
  });
  if (run) log("info", `Started ${name} on its schedule`, { runId: run.id });
}

/** Returns a function that disarms them. */
export function armSchedules(host: Host, recipes: readonly Recipe[], log: Log): () => void {
  const { clock, store } = host;
  let cancel: (() => void) | undefined;
  let isArmed = recipes.length > 0;

  async function fireDue(): Promise<void> {
    let waitMs = RETRY_AFTER_MS;
    try {
      for (const recipe of recipes) {
        const dueAtMs = isArmed ? dueAtMsOf(ticksIn(store), recipe) : Number.POSITIVE_INFINITY;
        if (dueAtMs <= clock.now()) await fire(host, recipe, dueAtMs, log);
      }
      if (!isArmed) return;
      const ticks = ticksIn(store);
      waitMs = Math.min(LONGEST_WAIT_MS, ...recipes.map((recipe) => dueAtMsOf(ticks, recipe) - clock.now()));
    } catch (error) {
      if (!isArmed) return;
      log("error", `Cannot start a scheduled run yet: ${messageOf(error)}`);
    }
    cancel = clock.after(waitMs, fireDue);
  }

  if (isArmed) cancel = clock.after(0, fireDue);
  return () => {
    isArmed = false;
    cancel?.();
  };
}
