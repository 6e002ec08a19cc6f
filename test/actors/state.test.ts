import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";

test("memory persists across runs, by namespace, under any key", async () => {
  const { json } = project({
    "keys.ts": `export const keys = ["b", "", "a", "a/é", "__proto__", "nul\\0", "\\ud800", "x".repeat(5000), "x".repeat(5001), "a😀"];`,
    "write.ts": agent(
      `for (const [n, key] of keys.entries()) await chidori.memory.set(key, { n });
      await chidori.memory.set("a", "other", { namespace: "elsewhere" });
      return [await chidori.memory.delete("b"), await chidori.memory.delete("b")];`,
      `import { keys } from "./keys.ts";`,
    ),
    "read.ts": agent(
      `const listed = async (options) => (await chidori.memory.list(options)).map(({ value }) => value.n ?? value);
      const got = [];
      for (const key of keys) got.push((await chidori.memory.get(key))?.n ?? null);
      const before = { got, all: await listed(), a: await listed({ prefix: "a" }), long: await listed({ prefix: "x".repeat(5001) }) };
      await chidori.memory.clear();
      return { ...before, cleared: await listed(), elsewhere: await listed({ namespace: "elsewhere" }) };`,
      `import { keys } from "./keys.ts";`,
    ),
  });
  expect(await json(["run", "write.ts"])).toEqual([true, false]);
  expect(await json(["run", "read.ts"])).toEqual({
    got: [null, 1, 2, 3, 4, 5, 6, 7, 8, 9],
    all: [1, 4, 2, 3, 9, 5, 7, 8, 6],
    a: [2, 3, 9],
    long: [8],
    cleared: [],
    elsewhere: ["other"],
  });
});

test("signals time out by name, alarms and timers fire in order, and a wait that nothing can end fails", async () => {
  const { json, cli } = project({
    "waits.ts": agent(`
      const order = [];
      const start = Date.now();
      await Promise.all([
        chidori.alarm(60).then((alarm) => order.push(alarm.name)),
        new Promise((resolve) => setTimeout(resolve, 40)).then(() => order.push("timer")),
        chidori.signal(["a", "b"], { timeoutMs: 20 }).then((timeout) => order.push(timeout)),
      ]);
      return { order, waited: Date.now() - start >= 60, one: await chidori.signal("a", { timeoutMs: 1 }), polled: await chidori.pollSignal("a") };`),
    "hangs.ts": agent(`await new Promise(() => {});`),
  });
  const timeout = { payload: null, from: null, timedOut: true };
  expect(await json(["run", "waits.ts"])).toEqual({
    order: [{ name: null, ...timeout }, "timer", "__chidori.alarm__"],
    waited: true,
    one: { name: "a", ...timeout },
    polled: null,
  });
  expect(await cli(["run", "hangs.ts"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("nothing can settle"),
  });
});

test("branches run in turn on copies of the files, and one that fails or waits does not stop the rest", async () => {
  const { cli } = project({
    "variant.ts": agent(
      `fs.appendFileSync("/log", input.mark);
      await chidori.memory.set("order", ((await chidori.memory.get("order")) ?? "") + input.mark);
      if (input.mark === "f") throw new Error("no good");
      if (input.mark === "w") await chidori.signal("review");
      return fs.readFileSync("/log", "utf8");`,
      `import fs from "node:fs";`,
    ),
    "main.ts": agent(
      `fs.writeFileSync("/log", "-");
      const outcomes = await chidori.branch([..."afwb"].map((mark, k) => ({ source: "variant.ts", input: { mark }, label: k ? undefined : "first" })));
      const refused = [[], [{}], [{ source: "variant.ts" }, { source: "gone.ts" }]];
      const errors = [];
      for (const variants of refused) errors.push((await chidori.util.tryCall(() => chidori.branch(variants))).error);
      return { outcomes, errors, log: fs.readFileSync("/log", "utf8"), order: await chidori.memory.get("order") };`,
      `import fs from "node:fs";`,
    ),
  });
  const { stdout, stderr, runId } = await cli(["run", "main.ts"]);
  const id = (k) => `${runId}-op1-branch-${k}`;
  expect(JSON.parse(stdout || JSON.stringify(stderr))).toEqual({
    outcomes: [
      { label: "first", branchId: id(0), status: "completed", output: "-a" },
      { label: "branch-1", branchId: id(1), status: "failed", error: expect.stringContaining("no good") },
      { label: "branch-2", branchId: id(2), status: "paused", pendingPrompt: "waiting on signal: review" },
      { label: "branch-3", branchId: id(3), status: "completed", output: "-b" },
    ],
    errors: ["non-empty list", "source", "gone.ts"].map((cause) => expect.stringContaining(cause)),
    log: "-",
    order: "afwb",
  });
});

test("a detached agent outlives the run that spawned it, and a later run carries it on", async () => {
  const { json } = project({
    "counter.ts": agent(`
      let sum = input.from;
      for (;;) {
        const message = await chidori.signal(["add", "quit"]);
        if (message.name === "quit") return sum;
        await chidori.reply(message, (sum += message.payload));
      }`),
    "first.ts": agent(`
      const counter = await chidori.agents.spawn("counter.ts", { from: 1 }, { name: "counter" });
      const fails = async (call) => (await chidori.util.tryCall(call)).error;
      await counter.send("for the successor", 7);
      return [
        await counter.ask("add", 2),
        await fails(() => counter.join()),
        await fails(() => chidori.agents.spawn("counter.ts", {}, { name: "counter" })),
        await fails(() => chidori.agents.status("nobody")),
        await counter.status(),
      ];`),
    "heir.ts": agent(`return (await chidori.signal("for the successor")).payload;`),
    "second.ts": agent(`
      const counter = await chidori.agents.lookup("counter");
      await counter.send("add", 4);
      await counter.send("quit");
      const { output } = await counter.join();
      const late = await counter.send("add", 1);
      return [output, late, (await (await chidori.agents.spawn("heir.ts", {}, { name: "counter" })).join()).output];`),
  });
  expect(await json(["run", "first.ts"])).toEqual([
    3,
    expect.stringContaining("hibernating"),
    expect.stringContaining("already registered"),
    expect.stringContaining("unknown agent"),
    {
      name: "counter",
      runId: expect.any(String),
      status: "hibernating",
      restarts: 0,
      output: null,
      error: null,
      waitingFor: ["add", "quit"],
      deadline: null,
      live: false,
    },
  ]);
  expect(await json(["run", "second.ts"])).toEqual([7, { delivered: false }, 7]);
});
