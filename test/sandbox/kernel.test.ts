import * as fc from "fast-check";
import { expect, test } from "vitest";
import { agent } from "../support/project.ts";
import { compile, complete, fileSandbox, newRun, output, START } from "./harness.ts";

const sandbox = fileSandbox();

test("steps, logs and marks are recorded in one turn, and replay skips a step's function", async () => {
  const run = await complete(
    sandbox,
    `const { step, log, mark } = chidori;
     const made = await step("make", () => ({ b: new Date(0), a: NaN, gone: undefined }));
     const failed = await step("fail", () => { throw new RangeError("no"); }).catch((e) => [e.name, e.message]);
     return { made, failed, none: await step("none", () => {}), log: await log("hi", { n: 1 }), mark: await mark("m") };`,
  );
  expect(JSON.stringify(run.end.value)).toBe(
    '{"made":{"b":"1970-01-01T00:00:00.000Z","a":null},"failed":["Error","no"],"none":null,"log":null,"mark":null}',
  );
  expect(run.calls().map(({ seq, fn, args }) => [seq, fn, args])).toEqual([
    [1, "step", { name: "make" }],
    [2, "step", { name: "fail" }],
    [3, "step", { name: "none" }],
    [4, "log", { message: "hi", fields: { n: 1 } }],
    [5, "mark", { label: "m" }],
  ]);
  run.calls()[0].outcome.value = "from the journal";
  expect((await run.replay()).end.value.made).toBe("from the journal");
});

test("a step refuses what replay could not repeat", async () => {
  const errors = await output(
    sandbox,
    `const inside = [() => chidori.log("x"), () => setTimeout(() => {}), () => crypto.randomUUID(), () => chidori.prompt("x")];
     const fns = [...inside, async () => 1, () => Promise.resolve(1), 7];
     return Promise.all(fns.map((fn) => chidori.step("s", fn).catch((e) => e.name + ": " + e.message)));`,
  );
  for (const error of errors.slice(0, 4)) expect(error).toContain("not allowed inside chidori.step");
  for (const error of errors.slice(4, 6)) expect(error).toContain("must return synchronously");
  expect(errors[6]).toMatch(/^TypeError/);
});

test("any mix of calls, steps, timers and microtasks replays in the order that it was seen", async () => {
  const pinned = await compile(`
    const seen = [];
    const act = { call: (n) => chidori.tool("t", { n }), step: () => chidori.step("s", Math.random),
      timer: (n) => new Promise((r) => setTimeout(r, n * 7)), micro: () => null };
    await Promise.all(input.chains.map(async (chain, id) => {
      for (const [n, kind] of chain.entries()) {
        const value = await Promise.race([act[kind](n)]).catch((e) => e.message);
        seen.push([id, value, Date.now(), performance.now(), Math.random()]);
      }
    }));
    return seen;`);
  const chains = fc.array(fc.array(fc.constantFrom("call", "step", "timer", "micro"), { maxLength: 6 }), {
    maxLength: 5,
  });
  const property = fc.asyncProperty(
    chains,
    fc.array(fc.nat(), { minLength: 64, maxLength: 64 }),
    async (chains, choices) => {
      const run = newRun(sandbox, pinned);
      await run.begin({ chains });
      const settled = new Set();
      while (!run.report.end) {
        const open = run.calls().filter(({ seq, outcome, yields }) => (!outcome || yields) && !settled.has(seq));
        const choice = choices[settled.size];
        const call = open[choice % (open.length + (run.report.wakeAt ? 1 : 0))];
        settled.add(call?.seq);
        await (call ? run.settle(call.seq, choice % 3 ? { value: choice } : { error: "failed" }) : run.tick());
      }
      expect(run.report.end.value).toHaveLength(chains.flat().length);
      expect(await run.replay()).toEqual({ entries: [], end: run.report.end });
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("the clock follows events, timers fire by deadline and then by age, and randomness follows the seed", async () => {
  const pinned = await compile(`
    const seen = [];
    const note = (name) => () => seen.push([name, Date.now() - ${START}]);
    setTimeout(note("late"), 30); setTimeout(note("first"), 9.5); setTimeout(note("second"), 10);
    setImmediate(note("immediate")); clearTimeout(setTimeout(note("never"), 1)); clearTimeout(+setTimeout(note("never"), 2));
    let count = 0;
    const interval = setInterval(() => { note("interval")(); if (++count === 2) clearInterval(interval); }, 12);
    process.nextTick(note("next tick"));
    await new Promise((resolve) => setTimeout(resolve, 1500));
    return { seen, random: Math.random(), clocks: [new Date().toISOString(), performance.now(), process.hrtime(), process.uptime()] };`);
  const [a, b] = [await output(sandbox, pinned), await output(sandbox, pinned)];
  expect(a.seen.join(" ")).toBe("next tick,0 immediate,0 first,10 second,10 interval,12 interval,24 late,30");
  expect(a.clocks).toEqual([new Date(START + 1500).toISOString(), 1500, [1, 5e8], 1.5]);
  expect(a.random).not.toBe(b.random);

  const seeded = newRun(sandbox, await compile("return [Math.random(), Math.random()]"));
  expect((await seeded.begin({}, "0123456789abcdef0123456789abcdef")).end.value).toMatchInlineSnapshot(`
    [
      0.542046014768351,
      0.3567811583603483,
    ]
  `);
});

test("true randomness is recorded", async () => {
  const run = await complete(sandbox, "return [crypto.randomUUID(), [...crypto.getRandomValues(new Uint16Array(4))]]");
  expect(run.end.value[0]).toMatch(/^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
  expect(run.end.value[1]).not.toEqual([0, 0, 0, 0]);
  expect(run.calls().map(({ fn }) => fn)).toEqual(["crypto.random", "crypto.random"]);
});

test("a long turn yields between steps, and replays the same way", async () => {
  const run = await complete(
    sandbox,
    `let n = 0;
     const work = () => { let x = 0; for (let i = 0; i < 5e6; i++) x += Math.sqrt(i); return x > 0; };
     const chain = async (id) => { for (let i = 0; i < 20; i++) { await chidori.step(id, work); await chidori.log(id + n++); } };
     await Promise.all([chain("a"), chain("b")]);
     return n;`,
  );
  expect(run.end.value).toBe(40);
  expect(run.calls().some(({ yields }) => yields)).toBe(true);
});

test("changed code diverges at the first difference, and key order is no difference", async () => {
  const source = (call) => compile(`await chidori.log("one"); ${call}; return 1;`);
  const { journal } = await complete(sandbox, await source(`await chidori.mark("two", { a: 1, b: [2] })`));
  const replay = async (call, spec?) => Object.assign(newRun(sandbox, await source(call), spec), { journal }).replay();

  expect((await replay(`await chidori.mark("two", { b: [2], a: 1 })`)).end.value).toBe(1);
  const changed = await replay(`await chidori.mark("two", { a: 1 })`);
  expect(changed.end).toBeUndefined();
  expect(changed.divergence).toMatchObject({ kind: "changed_call", seq: 2, got: { fn: "mark" } });
  expect(changed.divergence.message).toMatch(/^Replay divergence at seq 2/);
  expect((await replay("")).divergence).toMatchObject({ kind: "missing_call", seq: 2 });
  expect((await replay(`throw new Error("typo")`)).divergence.message).toMatch(/typo\n.*agent\.ts:4:/);

  const lax = await replay(`await chidori.mark("other")`, { lax: true });
  expect(lax).toMatchObject({ end: { value: 1 }, entries: [{ is: "print", level: "warn" }] });
  expect((await replay(`await chidori.log("two")`, { lax: true })).divergence.kind).toBe("changed_call");
});

test("a journal with no ticks replays by firing the timers that its calls wait behind", async () => {
  const run = await complete(sandbox, `await new Promise((r) => setTimeout(r, 50)); return chidori.tool("t");`, {
    answer: () => ({ value: "done" }),
  });
  run.journal = run.journal.filter(({ is }) => is !== "tick");
  expect((await run.replay()).end.value).toBe("done");
});

test("a call left unsettled by the end is still reported, with its payload, on every replay", async () => {
  const run = newRun(
    sandbox,
    await compile(`fetch("https://example.com/", { headers: { authorization: "key" } }); return 1;`),
  );
  const { end, payloads } = await run.begin();
  expect(end.value).toBe(1);
  expect(Object.keys(payloads)).toEqual(["1"]);
  expect(await run.replay()).toEqual({ entries: [], end, payloads });
  expect(await run.settle(1, { error: "late" })).toEqual({ entries: [], end });
  expect(await run.replay()).toEqual({ entries: [], end });
});

test("an aborted call rejects at once and is reported until it settles", async () => {
  const run = newRun(
    sandbox,
    await compile(`
      const error = await fetch("https://example.com/", { signal: AbortSignal.timeout(5) }).catch((e) => e.name);
      return [error, await chidori.tool("t")];`),
  );
  await run.begin();
  expect((await run.tick()).aborts).toEqual([1]);
  expect((await run.replay()).aborts).toEqual([1]);
  await run.settle(1, { error: "aborted" });
  expect((await run.replay()).aborts).toBeUndefined();
  expect((await run.settle(2, { value: 2 })).end.value).toEqual(["TimeoutError", 2]);
});

test("a sub-agent has its own globals and module state, and its calls are children of the call", async () => {
  const run = await complete(sandbox, {
    "agent.ts": agent(`
      globalThis.mine = "parent";
      const outputs = await Promise.all([chidori.callAgent("child.ts", { n: 1 }), chidori.callAgent("child.ts", { n: 2 })]);
      return [...outputs, mine, await chidori.callAgent("child.ts").catch((e) => e.name + ": " + e.message)];`),
    "child.ts": `let count = 0;
      export async function agent({ n }, chidori) {
        if (!n) throw new TypeError("no n");
        const before = typeof mine;
        globalThis.mine = n;
        await chidori.log("child");
        return [before, mine, ++count];
      }`,
  });
  expect(run.end.value).toEqual([["undefined", 1, 1], ["undefined", 2, 1], "parent", "Error: no n"]);
  expect(run.calls().map(({ fn, parent, encloses }) => [fn, parent, encloses])).toEqual([
    ["call_agent", undefined, true],
    ["call_agent", undefined, true],
    ["log", 1, undefined],
    ["log", 2, undefined],
    ["call_agent", undefined, true],
  ]);
  expect(run.journal.filter(({ is }) => is === "return")).toMatchObject([{ seq: 1 }, { seq: 2 }, { error: "no n" }]);
});

test("the handler starts after the whole module, and must exist", async () => {
  const late = `run(() => later); const later = await Promise.resolve("ready");`;
  expect(await output(sandbox, { "agent.ts": late })).toBe("ready");
  expect(await output(sandbox, "")).toBeNull();
  const { end } = await complete(sandbox, { "agent.ts": "if (false) run(() => 1); export const x = 1;" });
  expect(end.error).toContain("agent.ts did not call run(...)");
});

test("an uncaught error fails the run and points at the source", async () => {
  const failure = async (body, answer?) => (await complete(sandbox, body, { answer })).end.error;
  expect(await failure(`type T = 1;\nthrow new Error("boom");`)).toMatch(
    /^JavaScript exception: Error: boom\n +at .*agent\.ts:5:7\)?$/,
  );
  expect(await failure(`await chidori.tool("t");`, () => ({ error: "refused" }))).toMatch(/: refused\n.*agent\.ts:4:/);
  expect(await failure(`setTimeout(() => null.x); await new Promise(() => {});`)).toContain("exception: TypeError: ");
  expect(await failure(`throw { code: 7 };`)).toBe('JavaScript exception: {"code":7}');
});

test("inputSchema takes a JSON Schema or a Standard Schema", async () => {
  const withSchema = (schema, head = "") =>
    compile({ "agent.ts": `${head}\nrun((input) => input, { inputSchema: ${schema} });` });
  const json = await withSchema(`{ type: "object", required: ["topic"], additionalProperties: false, properties: {
    topic: { type: "string" }, n: { type: "number", minimum: 2 }, tags: { items: { enum: ["a"] }, maxItems: 1 } } }`);
  expect(await output(sandbox, json, { input: { topic: "t", n: 2 } })).toEqual({ topic: "t", n: 2 });
  const { end } = await complete(sandbox, json, { input: { n: 1, tags: ["a", "b"], extra: 1 } });
  expect(end.invalidInput).toBe(true);
  expect(end.error.split("\n")).toEqual([
    "JavaScript exception: InputValidationError: invalid input:",
    "  - input.topic: required",
    "  - input.n: expected at least 2, got 1",
    "  - input.tags: expected at most 1 items, got 2",
    '  - input.tags[1]: expected one of ["a"]',
    "  - input.extra: unexpected property",
  ]);
  const zod = await withSchema("z.object({ a: z.object({ b: z.number().default(4) }) })", 'import { z } from "zod";');
  expect(await output(sandbox, zod, { input: { a: {} } })).toEqual({ a: { b: 4 } });
  expect((await complete(sandbox, zod, { input: { a: { b: "x" } } })).end.error).toMatch(/\n {2}- .* \(at a\.b\)/);
});

test("continueAsNew ends the handler with the next input", async () => {
  const { end } = await complete(
    sandbox,
    `try { await chidori.continueAsNew({ n: 1 }); } finally { await chidori.log("no"); }`,
  );
  expect(end).toEqual({ is: "end", at: START, next: { input: { n: 1 } } });
});

test("util runs tasks in parallel, retries on the run's clock, and catches", async () => {
  const result = await output(
    sandbox,
    `const { parallel, retry, tryCall } = chidori.util;
     let running = 0, most = 0;
     const task = (n) => async () => { most = Math.max(most, ++running); await chidori.tool("t"); running--; return n; };
     const results = await parallel([task(0), 1, Promise.resolve(2), task(3), task(4)], { concurrency: 2 });
     const [start, tries] = [Date.now(), []];
     const fail = () => { throw new Error("try " + tries.push(Date.now() - start)); };
     const retried = await tryCall(() => retry(fail, { delayMs: 100, backoff: "exponential" }));
     return { results, most, tries, retried, empty: await parallel([]), bad: (await tryCall(() => parallel(1))).ok };`,
  );
  const retried = { ok: false, error: "try 3" };
  expect(result).toEqual({ results: [0, 1, 2, 3, 4], most: 2, tries: [0, 100, 300], retried, empty: [], bad: false });
});

test("console output is reported once, in Node's manner", async () => {
  const run = await complete(
    sandbox,
    `const o = { a: [1, "b"], m: new Map([[1, 2n]]), get g() { throw 1; } }; o.o = o;
     console.log("%s is %d%%", "it", 5, o); process.stderr.write("raw\\n"); console.error(new Error("shown"));`,
  );
  expect(run.prints().slice(0, 2)).toEqual([
    "it is 5% { a: [ 1, 'b' ], m: Map(1) { 1 => 2n }, g: [Getter], o: [Circular] }",
    "raw",
  ]);
  expect(run.prints()[2]).toMatch(/^Error: shown\n +at .*agent\.ts:5:/);
});
