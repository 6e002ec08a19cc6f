// `chidori.actors.supervise`, inside a run.
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { COUNTER } from "./fleet.ts";

const app = (body, files = {}) =>
  project({
    "counter.ts": COUNTER,
    "main.ts": agent(
      body,
      `const { actors } = chidori; const child = (name, rest) => ({ name, source: "counter.ts", ...rest });`,
    ),
    ...files,
  });

test("children start in order and stop in reverse, through nested supervisors", async () => {
  const { json } = app(
    `const greeter = (name) => ({ name, source: "greeter.ts", input: name });
     const top = await actors.supervise({
       children: [greeter("a"), { name: "inner", children: [greeter("b"), greeter("c")] }, greeter("d")],
     });
     const started = [], stopped = [];
     for (const name of "abcd") {
       started.push((await chidori.receive("hello")).payload);
       await actors.monitor(name);
     }
     const outcome = await top.stop();
     for (const _ of "abcd") stopped.push((await chidori.receive("__chidori.down__")).payload.name);
     return { started, stopped, outcome };`,
    { "greeter.ts": agent(`await chidori.actors.send("parent", "hello", input); await chidori.receive("never");`) },
  );
  expect(await json(["run", "main.ts"])).toEqual({
    started: ["a", "b", "c", "d"],
    stopped: ["d", "c", "b", "a"],
    outcome: { pid: "actor-1", status: "stopped", restarts: 0 },
  });
});

test("the spawner hears at once of a supervisor that gives up", async () => {
  const { json } = app(`
    const top = await actors.supervise({ name: "top", intensity: 2, backoffMs: 10, children: [child("a"), child("b", { poison: "fail" })] });
    await actors.send("b", "poison");
    const { payload } = await chidori.receive("__chidori.down__");
    return [payload, await top.join(), await actors.status("a"), await actors.status("b"), await actors.send("b", "add", 1)];`);
  expect(await json(["run", "main.ts"])).toMatchObject([
    { name: "top", status: "failed", error: expect.stringContaining("poisoned") },
    { status: "failed" },
    { status: "stopped", restarts: 0 },
    { status: "failed", restarts: 2 },
    { delivered: false },
  ]);
});

test("two children that crash together cost their group one restart, and both come back", async () => {
  const { json } = app(`
    const children = ["a", "b", "c"].map((name) => child(name, { restart: "clean" }));
    await actors.supervise({ strategy: "one_for_all", intensity: 1, backoffMs: 20, children });
    await actors.ask("c", "get");
    await Promise.all([actors.send("a", "poison"), actors.send("c", "poison")]);
    await actors.ask("a", "get");
    await actors.ask("c", "get");
    return Promise.all(["a", "b", "c"].map(async (name) => (await actors.status(name)).restarts));`);
  expect(await json(["run", "main.ts"])).toEqual([1, 1, 1]);
});

test("a clean child that is restarted in the middle of a message leaves it as a dead letter", async () => {
  const { json } = app(
    `const children = [child("a", { restart: "clean" }), child("slow", { source: "slow.ts", restart: "clean" })];
     await actors.supervise({ strategy: "one_for_all", backoffMs: 0, children });
     const asked = actors.ask("slow", "job").catch(String);
     await chidori.receive("begun");
     await actors.send("a", "poison");
     return asked;`,
    {
      "slow.ts": agent(
        `await chidori.receive("job"); await chidori.actors.send("parent", "begun"); await new Promise((done) => setTimeout(done, 1e9));`,
      ),
    },
  );
  expect(await json(["run", "main.ts"])).toContain("dead letter: stopped while it was handling");
});

test("a bad spec rejects with its cause and starts nothing", async () => {
  const { json } = app(`
    const specs = [
      { children: [child("a"), child("a")] },
      { children: [child("a"), { name: "inner", children: [child("b", { source: "gone.ts" })] }] },
      { children: [child("a"), child("parent")] },
      { children: [child("a", { lifetime: "forever" })] },
      { strategy: "all_for_one", children: [child("a")] },
      { intensity: -1, children: [] },
      { children: [{ source: "counter.ts" }] },
      {},
    ];
    const errors = [];
    for (const spec of specs) errors.push(await actors.supervise(spec).catch(String));
    return { errors, a: await actors.lookup("a") };`);
  const causes = [
    "used twice",
    "gone.ts",
    "reserved",
    "permanent, transient",
    "one_for_one",
    "intensity",
    "name",
    "children",
  ];
  expect(await json(["run", "main.ts"])).toEqual({
    errors: causes.map((cause) => expect.stringContaining(cause)),
    a: null,
  });
});

test("a tree goes on where it was when its run is resumed after a kill, or retried after a failure", async () => {
  const run = app(`
    await actors.supervise({ backoffMs: 0, children: [child("kept"), child("clean", { restart: "clean" }), child("done", { lifetime: "transient" })] });
    await actors.send("done", "quit");
    await actors.join("done");
    await actors.ask("kept", "add", 1);
    await actors.ask("clean", "add", 2);
    await chidori.input("Go on?");
    await chidori.workspace.read("go.txt");
    const before = [await actors.ask("kept", "get"), await actors.ask("clean", "get"), (await actors.status("done")).status];
    await actors.send("clean", "poison");
    return [before, await actors.ask("clean", "get"), (await actors.status("clean")).restarts];`);
  const first = run.start("chidori", ["run", "main.ts"], { stdin: "open" });
  await expect.poll(() => first.stderr).toContain("Go on?");
  const { runId } = await first.kill();
  expect(await run.cli(["resume", runId], { stdin: "yes\n" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("go.txt"),
  });
  run.write("go.txt", "");
  expect(await run.json(["resume", runId, "--retry-failed"])).toEqual([[1, 2, "completed"], 0, 1]);
  expect(await run.cli(["verify", "main.ts", runId])).toMatchObject({ code: 0 });
});

test("a tree that was started for a message which then became a dead letter is stopped, and its names are free", async () => {
  const foreman = agent(`
    for (;;) {
      const job = await chidori.receive("job");
      await chidori.actors.supervise({ name: "crew", children: [{ name: "hand", source: "counter.ts" }] });
      await chidori.reply(job, await chidori.actors.ask("hand", "add", job.payload.amount));
    }`);
  const { json } = app(
    `await actors.supervise({ children: [{ name: "foreman", source: "foreman.ts" }] });
     await actors.send("foreman", "job", null);
     return actors.ask("foreman", "job", { amount: 2 });`,
    { "foreman.ts": foreman },
  );
  expect(await json(["run", "main.ts"])).toBe(2);
});
