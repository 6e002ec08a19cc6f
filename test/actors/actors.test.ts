import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";

const echo = agent(`
  for (;;) {
    const message = await chidori.receive(["ping", "quit"]);
    if (message.name === "quit") return "bye";
    await chidori.reply(message, message.payload * 2);
    if (!message.replyTo) await chidori.actors.send("parent", "pong", { got: message.payload, from: message.from });
  }`);

test("actors exchange messages, answer asks and are joined", async () => {
  const { json } = project({
    "echo.ts": echo,
    "main.ts": agent(`
      const a = await chidori.actors.spawn("echo.ts", {}, { name: "echo" });
      await a.send("ping", 1);
      const pong = await chidori.receive("pong");
      const doubled = await chidori.actors.ask("echo", "ping", 21);
      const waiting = await a.status();
      const early = await a.join({ timeoutMs: 5 });
      await (await chidori.actors.lookup("echo")).send("quit");
      const outcome = await a.join();
      return { pid: a.pid, pong, doubled, waiting, early, outcome, again: await chidori.actors.join(a.pid),
        late: await a.send("ping", 2), nobody: await chidori.actors.lookup("x"), unknown: await chidori.actors.status("x") };`),
  });
  const outcome = { pid: "actor-1", status: "completed", restarts: 0, output: "bye" };
  expect(await json(["run", "main.ts"])).toEqual({
    pid: "actor-1",
    pong: {
      name: "pong",
      payload: { got: 1, from: { kind: "agent", id: "run" } },
      from: { kind: "agent", id: "actor-1" },
    },
    doubled: 42,
    waiting: { pid: "actor-1", status: "waiting", restarts: 0, mailbox: 0, waitingFor: ["ping", "quit"] },
    early: { pid: "actor-1", status: "running", restarts: 0 },
    outcome,
    again: outcome,
    late: { delivered: false },
    nobody: null,
    unknown: { pid: "x", status: "unknown" },
  });
});

test("a bad spawn, target or wait rejects with its cause", async () => {
  const { json } = project({
    "echo.ts": echo,
    "meddler.ts": agent(`return (await chidori.util.tryCall(() => chidori.actors.stop("echo"))).error;`),
    "main.ts": agent(`
      const fails = async (call) => (await chidori.util.tryCall(call)).error;
      const lonely = await fails(() => chidori.receive("x"));
      const spawn = (options, source = "echo.ts") => fails(() => chidori.actors.spawn(source, {}, options));
      const a = await chidori.actors.spawn("echo.ts", {}, { name: "echo", mailboxLimit: 1 });
      await a.send("unread");
      const errors = [
        lonely, await spawn({}, "nowhere.ts"), await spawn({ name: "echo" }), await spawn({ name: "parent" }),
        await spawn({ name: "actor-9" }), await spawn({ restart: "often" }), await spawn({ intercept: { workspace: "../x" } }),
        await fails(() => chidori.actors.send("nobody", "x")), await fails(() => chidori.signal([])),
        await fails(() => a.send("one too many")),
        (await (await chidori.actors.spawn("meddler.ts")).join()).output,
      ];
      await a.stop();
      return [...errors, await fails(() => a.ask("ping", 1)), await fails(() => chidori.receive("x", { timeoutMs: 60000 }))];`),
  });
  const causes = [
    "would block forever",
    "nowhere.ts",
    "already registered",
    "reserved",
    "reserved",
    "never, clean, resume",
    "intercept.workspace",
    "unknown actor: nobody",
    "at least one name",
    "mailbox full",
    "only the spawner",
    "cannot reply",
    "__chidori.down__",
  ];
  expect(await json(["run", "main.ts"])).toEqual(causes.map((cause) => expect.stringContaining(cause)));
});

test("a parent hears at once of a child that dies or pauses, and a monitor of any end", async () => {
  const { json } = project({
    "dies.ts": agent(`await chidori.receive("go"); throw new Error("boom");`),
    "asks.ts": agent(`return await chidori.input("Ship it?");`),
    "idles.ts": agent(`await chidori.signal("never");`),
    "fine.ts": agent(`return 1;`),
    "main.ts": agent(`
      const down = async () => (await chidori.receive("__chidori.down__")).payload;
      const dies = await chidori.actors.spawn("dies.ts", {}, { name: "dies" });
      const asked = chidori.util.tryCall(() => dies.ask("go"));
      const died = await down();
      const asks = await chidori.actors.spawn("asks.ts");
      const paused = await down();
      const idles = await chidori.actors.spawn("idles.ts", {}, { idleTimeoutMs: 5 });
      const idled = await idles.join();
      await down();
      await chidori.actors.monitor((await chidori.actors.spawn("fine.ts")).pid);
      return { died, asked: await asked, paused, joined: await asks.join(), idled, monitored: await down() };`),
  });
  expect(await json(["run", "main.ts"])).toMatchObject({
    died: {
      pid: "actor-1",
      name: "dies",
      status: "failed",
      error: expect.stringContaining("boom"),
      pendingPrompt: null,
      restarts: 0,
    },
    asked: { ok: false, error: expect.stringContaining("failed before it replied") },
    paused: { pid: "actor-2", name: null, status: "paused", error: null, pendingPrompt: "Ship it?" },
    joined: { status: "paused", pendingPrompt: "Ship it?" },
    idled: { status: "paused", pendingPrompt: "waiting on signal: never" },
    monitored: { pid: "actor-4", status: "completed" },
  });
});

test("a clean restart starts over and stops the actor's descendants; a resume keeps both", async () => {
  const { json } = project({
    "idle.ts": agent(`await chidori.receive("never");`),
    "flaky.ts": agent(`
      const starts = ((await chidori.memory.get(input.key)) ?? 0) + 1;
      await chidori.memory.set(input.key, starts);
      const child = await chidori.actors.spawn("idle.ts", {}, { name: input.key });
      if (input.key === "clean" && starts < 3) throw new Error("not yet");
      // Rejects until the parent has spawned it.
      if (input.key === "resume") await chidori.actors.send("late", "hello");
      return { starts, child: (await child.status()).status !== "stopped" };`),
    "main.ts": agent(`
      const clean = await (await chidori.actors.spawn("flaky.ts", { key: "clean" }, { restart: "clean" })).join();
      const resuming = await chidori.actors.spawn("flaky.ts", { key: "resume" }, { restart: "resume", backoffMs: 20, maxRestarts: 12 });
      while ((await resuming.status()).restarts === 0) await chidori.alarm(2);
      await chidori.actors.spawn("idle.ts", {}, { name: "late" });
      const resume = await resuming.join();
      return { clean, resume, freed: await chidori.actors.lookup("clean") };`),
  });
  expect(await json(["run", "main.ts"])).toMatchObject({
    clean: { status: "completed", restarts: 2, output: { starts: 3, child: true } },
    resume: { status: "completed", output: { starts: 1, child: true } },
    freed: null,
  });
});

test("a chain of actors 100 deep, and a fan-out of 500, both finish", async () => {
  const { json } = project({
    "link.ts": agent(`
      if (input.depth === 0) return 0;
      return 1 + (await (await chidori.actors.spawn("link.ts", { depth: input.depth - 1 })).join()).output;`),
    "main.ts": agent(`
      const spawn = async (depth) => (await (await chidori.actors.spawn("li" + "nk.ts".trim(), { depth })).join()).output;
      const wide = await Promise.all(Array.from({ length: 500 }, () => spawn(1)));
      return { deep: await spawn(100), wide: wide.reduce((a, b) => a + b) };`),
  });
  expect(await json(["run", "main.ts"])).toEqual({ deep: 100, wide: 500 });
});

test("intercept narrows an actor's model and workspace, and its descendants'", async () => {
  const { json, cli, read } = project(
    {
      "inner.ts": agent(`await chidori.workspace.write("note.txt", await chidori.prompt("hi"));`),
      "outer.ts": agent(`return await (await chidori.actors.spawn("inner.ts")).join();`),
      "main.ts": agent(`
        const intercept = { model: "small-model", workspace: "jail" };
        return (await (await chidori.actors.spawn("outer.ts", {}, { intercept })).join()).output.status;`),
    },
    { CHIDORI_TEST_LLM_RESPONSE: "hello" },
  );
  const { stdout, runId } = await cli(["run", "main.ts", "--trusted"]);
  expect(JSON.parse(stdout)).toBe("completed");
  expect(read("jail/note.txt")).toBe("hello");
  expect(read(`.chidori/runs/${runId}/records.jsonl`)).toContain('"model":"small-model"');
  expect(await json(["holdings", runId])).toMatchObject({ status_hint: "completed" });
});
