// A sandbox with just enough of a host around it: a journal in memory, and calls settled by the test.
import { randomBytes, randomUUID } from "node:crypto";
import { afterAll, expect, onTestFinished } from "vitest";
import { createCompiler } from "../../src/compiler/pinning.ts";
import { isEvent } from "../../src/protocol/journal.ts";
import { createSandbox } from "../../src/sandbox/pool.ts";
import type { Guest } from "../../src/sandbox/sandbox.ts";
import { agent, project } from "../support/project.ts";

export const START = Date.UTC(2030, 0, 2, 3, 4, 5);

const compiler = createCompiler({});
afterAll(() => compiler.close());

/** A sandbox for the length of a test file. */
export function fileSandbox(env = {}) {
  const sandbox = createSandbox({ env, executors: 1 });
  afterAll(() => sandbox.close());
  return sandbox;
}

/** A sandbox for the length of a test. */
export function testSandbox(env = {}, executors = 1) {
  const sandbox = createSandbox({ env, executors });
  onTestFinished(() => sandbox.close());
  return sandbox;
}

/** Compiles a handler's body, or a project whose entry is agent.ts. */
export function compile(source) {
  const files = project(typeof source === "string" ? { "agent.ts": agent(source) } : source);
  files.linkPackages();
  return compiler.pin(files.path("agent.ts"), files.dir);
}

/** `spec` overrides parts of the guest's. */
export function newRun(sandbox, { program, objects }, spec = {}) {
  const { entry, modules, tools } = program;
  const id = randomUUID();
  const open = () =>
    sandbox.open(
      { id, entry, modules, tools, model: "m", env: {}, lax: false, ...spec },
      (address) => objects[address],
    );
  let guest: Guest | undefined;
  let now = START;

  const run = {
    id,
    journal: [],
    report: undefined,
    losses: 0,
    open,
    /** Shows the whole journal, and then `events`, to a new guest. */
    replay(events = []) {
      guest?.close();
      guest = open();
      const shown = run.journal.filter(isEvent);
      const recorded = run.journal.filter(({ is }) => is === "call" || is === "return");
      return guest.activate({ events: [...shown, ...events], recorded, replayed: shown.length });
    },
    async show(...events) {
      let report = await (guest ? guest.activate({ events }) : run.replay(events));
      while (report === "lost") {
        run.losses++;
        report = await run.replay(events);
      }
      run.journal = run.journal.concat(events, report.entries);
      run.report = report;
      return report;
    },
    begin: (input = {}, seed = randomBytes(16).toString("hex")) =>
      run.show({ is: "begin", at: now, seed, input, generation: 0 }),
    /** Each call takes 10 ms. */
    settle(seq, outcome = {}) {
      now += 10;
      return run.show({ is: "settle", at: now, seq, ...outcome });
    },
    tick() {
      now = Math.max(now, run.report.wakeAt);
      return run.show({ is: "tick", at: now });
    },
    calls: () => run.journal.filter(({ is }) => is === "call"),
    prints: () => run.journal.filter(({ is }) => is === "print").map(({ text }) => text),
    /** Settles calls in order with `answer(call)`, and fires timers, until the handler is done. */
    async finish(answer = () => ({ value: null })) {
      const settled = new Set(run.journal.filter(({ is }) => is === "settle").map(({ seq }) => seq));
      while (!run.report.end) {
        expect(run.report.divergence).toBeUndefined();
        const call = run.calls().find(({ seq, outcome, yields }) => (!outcome || yields) && !settled.has(seq));
        expect(call ?? run.report.wakeAt, "the run is stuck").toBeDefined();
        settled.add(call?.seq);
        await (call ? run.settle(call.seq, call.yields || call.encloses ? {} : answer(call)) : run.tick());
      }
      return run.report.end;
    },
  };
  return run;
}

/** Runs to the end, checks that a replay does exactly the same, and gives the run with its `end`. */
export async function complete(sandbox, source, { input = {}, answer = undefined, spec = {} } = {}) {
  const run = newRun(sandbox, source.program ? source : await compile(source), spec);
  await run.begin(input);
  const end = await run.finish(answer);
  const { entries, end: replayedEnd, divergence } = await run.replay();
  expect({ entries, end: replayedEnd, divergence }).toEqual({ entries: [], end });
  return Object.assign(run, { end });
}

/** The output of a run that must succeed. */
export async function output(sandbox, source, options?) {
  const { end } = await complete(sandbox, source, options);
  expect(end.error).toBeUndefined();
  return end.value;
}
