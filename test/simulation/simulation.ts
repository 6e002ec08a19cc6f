// One simulation: random agents and users under random faults, then calm, then an inspection.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createCompiler } from "../../src/compiler/pinning.ts";
import { rootIdOf } from "../../src/protocol/actor.ts";
import { Auditor } from "./auditor.ts";
import { actorsOf, checkIndexes, checkReplay, unrestOf } from "./inspection.ts";
import { Machine } from "./machine.ts";
import { people } from "./people.ts";
import { randomFrom } from "./random.ts";
import { Timeline } from "./timeline.ts";

const STORM_MS = 4000;
/** Longer than any chain of the plans' timeouts. */
const PATIENCE_MS = 3_600_000;

const compiler = createCompiler();
const code = await compiler.pin("agent.ts", import.meta.dirname);
await compiler.close();

/** How likely each fault is at each chance that it gets, in the seeds that have it at all. */
const ODDS = {
  "crash before a commit": 0.01,
  "crash before the sync": 0.01,
  "crash after the sync": 0.01,
  "failed write": 0.01,
  "repeated delivery": 0.5,
  "lost answer": 0.3,
};

const isReadable = (store) => actorsOf(store).length === store.tables.actors.scan([]).length;

function damage({ machine, random, auditor }, table, spoil) {
  const row = random.chance(0.1) && !auditor.damaged && random.pick(machine.store.tables[table].scan([]));
  if (!row) return;
  auditor.damaged = rootIdOf(row.key[0]);
  machine.disk.sync([{ table, key: row.key, value: spoil(row.value) }]);
}

/** The faults that strike at a random time. */
const UPSETS = {
  kill: ({ process }) => process?.kill(),
  SIGTERM: ({ process, random }) => process?.shutDown(random.pick([0, 50, 1000])),
  "executor death": ({ process }) => process?.sandbox.lose(),
  eviction: ({ process, random }) => process?.sandbox.lose(() => random.chance(0.5)),
  hibernation: ({ process }) => process?.host.runtime.hibernate(),
  "clock jump": ({ machine, random }) => (machine.epochMs += random.pick([-20_000, -50, 50, 70_000])),
  "full disk"({ machine, random, timeline }) {
    machine.disk.isFull = true;
    timeline.after(random.pick([5, 300, 2500]), () => (machine.disk.isFull = false));
  },
  "damaged journal": (world) => damage(world, "journal", (chunk) => chunk.replace('"is"', '"iz"')),
  "damaged record": (world) => damage(world, "actors", (record) => record.slice(1)),
};

/**
 * Throws if a promise is broken. `log` gets a line for all that happens. With `crashAt`, the only fault is a crash
 * at that commit boundary, counted from 1. Resolves a digest of the whole history, and a tally of what it held.
 */
export async function simulate(seed, { log, crashAt } = {}) {
  const random = randomFrom(seed);
  const timeline = new Timeline();
  const digest = createHash("sha1");
  const say = (...parts) =>
    log?.(
      [timeline.elapsedMs, ...parts].map((part) => (typeof part === "object" ? JSON.stringify(part) : part)).join(" "),
    );
  const auditor = new Auditor(say);
  const enabled = (faults) => Object.keys(faults).filter(() => random.chance(0.5) && crashAt === undefined);
  const odds = new Set(enabled(ODDS));
  let boundaries = 0;
  function strikes(fault) {
    const isPlanned = fault.startsWith("crash") && ++boundaries === crashAt;
    if (!isPlanned && !(timeline.elapsedMs < STORM_MS && odds.has(fault) && random.chance(ODDS[fault]))) return false;
    say(fault);
    auditor.count(fault);
    return true;
  }
  const world = { random, timeline, auditor, strikes, say };
  const names = random.chance(0.3) ? ["one", "two"] : ["one"];
  const machines = names.map((name) => new Machine(world, name, names.length > 1));

  for (const upset of enabled(UPSETS).flatMap((name) => random.some(1, 3, () => name))) {
    timeline.after(random.int(0, random.pick([300, STORM_MS])), () => {
      const machine = random.pick(machines);
      say(upset, machine.name);
      auditor.count(upset);
      UPSETS[upset]({ ...world, machine, process: random.pick([...machine.processes.values()]) });
    });
  }

  const { work, attend, carry } = people(world, machines, code);
  /** Does a chore after each stretch of commits. */
  async function tend(machine, chore, delaysMs) {
    for (;;) {
      const next = new Promise((resolve) => machine.onCommit.add(resolve));
      await timeline.sleep(random.pick(delaysMs));
      await chore(machine);
      await Promise.race([next, timeline.sleep(timeline.elapsedMs < 2 * STORM_MS ? 500 : 30_000)]);
    }
  }
  let isWorking = true;
  const background = machines.flatMap((machine) => [
    machine.keepDaemonUp(),
    tend(machine, attend, [20, 100, 600]),
    machine.isClustered && tend(machine, carry, [0, 5, 40]),
  ]);
  Promise.all([...background, work().then(() => (isWorking = false))]).catch((error) => auditor.fail(error.stack));

  const healthy = (store) => actorsOf(store).filter(({ root }) => root !== auditor.damaged);
  // Whoever already waits for a run is not told when one of its records becomes unreadable.
  const mayStrand = () => !machines.every(({ store }) => isReadable(store));
  const isStranded = ({ waits }) => mayStrand() && waits.some(({ fn }) => fn === "join_agent");
  const awaited = (store) => {
    const stranded = new Set(actorsOf(store).flatMap((actor) => (isStranded(actor) ? actor.root : [])));
    return healthy(store).filter(({ root }) => !stranded.has(root));
  };
  const unrest = () => [
    ...machines.flatMap(({ store }) => [
      ...awaited(store).flatMap((actor) => (unrestOf(store, actor) ? `${actor.id} ${unrestOf(store, actor)}` : [])),
      ...store.tables.outbox.scan([]).map(({ key }) => `the parcel ${key} is not delivered`),
    ]),
    ...(isWorking && !mayStrand() ? ["a request is not answered"] : []),
  ];
  try {
    for (let forMs = 2 * STORM_MS; timeline.elapsedMs < PATIENCE_MS; forMs *= 2) {
      await timeline.run(forMs, () => auditor.failure);
      if (auditor.failure) throw new Error(auditor.failure);
      if (unrest().length === 0) break;
    }
    assert.ok(unrest().length === 0, `hang: ${unrest().join("; ")}`);
    for (const { store } of machines) {
      if (isReadable(store)) checkIndexes(store);
      for (const actor of healthy(store)) await checkReplay(store, actor, random);
      for (const { value } of store.tables.actors.scan([])) digest.update(value);
    }
  } catch (error) {
    throw new Error(`Seed ${seed}${crashAt ? `, crashed at boundary ${crashAt}` : ""}: ${error.message}`, {
      cause: error,
    });
  } finally {
    for (const { processes } of machines) for (const process of processes.values()) process.sandbox.lose();
  }
  return { digest: digest.digest("hex"), tally: auditor.tally, boundaries };
}
