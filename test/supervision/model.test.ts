import * as fc from "fast-check";
import { expect, test } from "vitest";
import { LIFETIMES, STRATEGIES } from "../../supervisor/spec.ts";
import { simulatedTree } from "./simulated-tree.ts";

const SEEDED = { seed: 1986, numRuns: 400 };

/** OTP's supervisor, as blocking code that shares nothing with the machine. Each method logs what it does. */
class Otp {
  constructor(spec, log, parent) {
    Object.assign(this, { spec, log, parent });
  }

  start() {
    this.restartsMs = [];
    this.children = this.spec.children.map((spec) => ({
      ...spec,
      otp: spec.children && new Otp(spec, this.log, this),
    }));
    this.#startAll(this.children);
  }

  /** The running workers, each with its supervisor. */
  workers() {
    return this.children.filter(({ up }) => up).flatMap((child) => child.otp?.workers() ?? [[child.id, this]]);
  }

  exit(id, reason, nowMs) {
    const child = this.children.find((child) => child.id === id);
    child.up = false;
    if (child.lifetime === "temporary") this.children = this.children.filter((other) => other !== child);
    if (child.lifetime === "temporary" || reason === "terminated") return;
    if (child.lifetime === "transient" && reason !== "crash") return;

    this.restartsMs = [...this.restartsMs.filter((atMs) => atMs >= nowMs - this.spec.periodMs), nowMs];
    if (this.restartsMs.length > this.spec.intensity) {
      this.#stopAll(this.children);
      this.log.push(`${this.spec.id} gave up`);
      return this.parent?.exit(this.spec.id, "shutdown", nowMs);
    }
    const group = {
      one_for_one: [child],
      one_for_all: this.children,
      rest_for_one: this.children.slice(this.children.indexOf(child)),
    }[this.spec.strategy];
    this.#stopAll(group);
    this.children = this.children.filter((other) => other.lifetime !== "temporary" || !group.includes(other));
    this.#startAll(group.filter(({ lifetime }) => lifetime !== "temporary"));
  }

  #startAll(children) {
    for (const child of children) {
      this.log.push(`start ${child.id}`);
      child.up = true;
      child.otp?.start();
    }
  }

  #stopAll(children) {
    for (const child of children.toReversed().filter(({ up }) => up)) {
      this.log.push(`stop ${child.id}`);
      child.up = false;
      child.otp?.#stopAll(child.otp.children);
    }
  }
}

function trees(depth, lifetime, intensity) {
  const worker = fc.record({ lifetime }, { noNullPrototype: true });
  return fc.record({
    lifetime,
    intensity,
    strategy: fc.constantFrom(...STRATEGIES),
    periodMs: fc.constantFrom(10, 100),
    children: fc.array(depth > 1 ? fc.oneof(worker, worker, trees(depth - 1, lifetime, intensity)) : worker, {
      minLength: 1,
      maxLength: 4,
    }),
  });
}

const named = (node, id = "top", extra = {}) =>
  node.children
    ? { ...node, ...extra, id, children: node.children.map((child, index) => named(child, `${id}.${index}`, extra)) }
    : { ...node, id };

const leaves = (node) => (node.children ? node.children.flatMap(leaves) : [node.id]);

test("random exits in random trees start and stop the same children, in the same order, as OTP", async () => {
  const reason = fc.constantFrom("crash", "crash", "normal", "shutdown", "terminated");
  const exits = fc.array(fc.tuple(fc.nat(), reason, fc.constantFrom(0, 5, 10, 11, 100)), {
    maxLength: 30,
    size: "max",
  });
  const shapes = trees(3, fc.constantFrom("permanent", ...LIFETIMES), fc.nat(4));
  await fc.assert(
    fc.property(shapes, exits, (shape, exits) => {
      const log = [];
      const tree = simulatedTree(named(shape));
      const otp = new Otp(named(shape), log);
      otp.start();
      expect(tree.boot).toEqual(log.splice(0));
      let nowMs = 0;
      for (const [pick, reason, gapMs] of exits) {
        const workers = otp.workers();
        if (workers.length === 0) break;
        const [id, supervisor] = workers[pick % workers.length];
        nowMs += gapMs;
        tree.advance(gapMs);
        supervisor.exit(id, reason, nowMs);
        expect(tree.exit(id, reason)).toEqual(log.splice(0));
      }
    }),
    SEEDED,
  );
});

test("crashes in the middle of starts, stops and backoffs leave a tree either whole or wholly down", async () => {
  const moves = fc.array(fc.tuple(fc.constantFrom("crash", "deliver", "deliver", "wait"), fc.nat(20)), {
    maxLength: 80,
    size: "max",
  });
  await fc.assert(
    fc.property(trees(3, fc.constant("permanent"), fc.nat(6)), moves, (shape, moves) => {
      const spec = named(shape, "top", { backoffMs: 4, maxBackoffMs: 50 });
      const workers = leaves(spec).sort();
      const tree = simulatedTree(spec, { manual: true, random: () => 0.5 });
      const runningWorkers = () => tree.running().filter((id) => workers.includes(id));
      for (const [move, amount] of moves) {
        const victims = runningWorkers();
        if (move === "wait") tree.advance(amount);
        else if (move === "deliver") for (let step = 0; step <= amount % 5; step++) tree.deliver();
        else if (victims.length > 0) tree.exit(victims[amount % victims.length]);
      }
      for (let round = 0; round < 10; round++) {
        tree.settle();
        tree.advance(50);
      }
      expect(runningWorkers()).toEqual(tree.state().context.culprit ? [] : workers);
    }),
    SEEDED,
  );
});
