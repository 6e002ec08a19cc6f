import { existsSync, renameSync } from "node:fs";
import { expect, test } from "vitest";
import { Until } from "../../src/gen/chidori/v1/run.ts";
import { agent, project } from "../support/project.ts";
import { chatServer } from "../support/providers.ts";
import { ASKS, COLLECTOR, expectRefusal, grpc, HELLO, WAITS } from "./agents.ts";

const WRITES = agent(`
  const write = (path) => chidori.workspace.write(path, "x").then(() => "wrote", (error) => error.message);
  return Promise.all([write("a.txt"), write("b.txt")]);`);
const FILES = { "asks.ts": ASKS, "waits.ts": WAITS, "hello.ts": HELLO, "writes.ts": WRITES, "collector.ts": COLLECTOR };

test("runs shows what each run awaits, and answer, signal and cancel move them", async () => {
  const p = project(FILES);
  await p.daemon();
  const api = grpc(p);
  const [asks, waits, doomed] = [await api.start("asks.ts"), await api.start("waits.ts"), await api.start("waits.ts")];
  const denied = await api.start("writes.ts");

  const listed = await p.json(["runs", "--json"]);
  expect(listed).toMatchObject([
    {
      runId: denied.runId,
      status: "completed",
      waitingOn: null,
      denials: 2,
      lastDenial: expect.stringContaining("workspace:write"),
    },
    { runId: doomed.runId },
    {
      runId: waits.runId,
      agent: "waits.ts",
      status: "waiting",
      waitingOn: "signal go",
      since: waits.since,
      costUsd: 0,
    },
    { runId: asks.runId, status: "paused", waitingOn: `input [${asks.questions[0].id}]: Which colour?` },
  ]);
  expect((await p.cli(["runs", "--status", "completed"])).stdout).toMatch(
    /^RUN .*\n.*writes\.ts +completed +\d+s ago.*2 denied by policy.*\n$/,
  );

  await p.json(["answer", asks.runId, "teal", "--json"]);
  await p.json(["signal", waits.runId, "go", '{"n":1}', "--json"]);
  expect(await p.json(["cancel", doomed.runId, "--reason", "not needed", "--json"])).toMatchObject({
    status: "stopped",
    error: "not needed",
  });
  expect((await api.ended(asks.runId)).outputJson).toBe('{"colour":"teal"}');
  expect((await api.ended(waits.runId)).outputJson).toBe('{"n":1}');

  expectRefusal(await p.cli(["answer", asks.runId, "again"]), /not waiting for an answer/);
  expectRefusal(await p.cli(["signal", waits.runId, "go"]), /has completed/);
  expectRefusal(await p.cli(["cancel", waits.runId]), /completed/);
});

test("each of several approvals is answered by its id", async () => {
  const p = project(FILES, { CHIDORI_POLICY_PROFILE: "supervised" });
  await p.daemon();
  const api = grpc(p);
  const { runId } = await api.start("writes.ts");
  await expect.poll(async () => (await api.run(runId)).questions).toHaveLength(2);
  const [{ questions }] = await p.json(["runs", "--status", "paused", "--json"]);
  const idOf = (path) => questions.find(({ args }) => args.path === path).id;

  expectRefusal(await p.cli(["approve", runId]), new RegExp(idOf("a.txt")));
  await p.json(["approve", runId, "--id", idOf("b.txt"), "--json"]);
  await p.json(["approve", runId, "--id", idOf("a.txt"), "--deny", "--json"]);
  expect(JSON.parse((await api.ended(runId)).outputJson)).toEqual([expect.stringContaining("denied"), "wrote"]);
  expect([existsSync(p.path("a.txt")), existsSync(p.path("b.txt"))]).toEqual([false, true]);
});

test("a child actor's question is listed, and answered through its run", async () => {
  const parent = agent(
    `await chidori.actors.spawn("asks.ts", {}, { name: "kid" }); await chidori.signal("go"); return (await chidori.actors.join("kid")).output;`,
  );
  const p = project({ ...FILES, "parent.ts": parent });
  await p.daemon();
  const api = grpc(p);
  const { runId } = await api.start("parent.ts");
  await expect.poll(async () => (await api.run(`${runId}/kid`)).status).toBe("paused");
  expect(await p.json(["runs", "--status", "paused", "--json"])).toMatchObject([
    { runId: `${runId}/actor-1`, agent: "kid", waitingOn: expect.stringContaining("Which colour?") },
  ]);
  await p.json(["answer", `${runId}/kid`, "teal", "--json"]);
  await api.send(runId, "go");
  expect((await api.ended(runId)).outputJson).toBe('{"colour":"teal"}');
  expect(await p.json(["nodes", "--json"])).toEqual([{ node: expect.any(String), status: "active", agents: 0 }]);
  expectRefusal(await p.cli(["nodes", "drain", "elsewhere"]), /--nats/);
});

test("a run's cost and denials include its child actors', and an unpriced model is not free", async () => {
  const provider = await chatServer({ text: "ok", usage: { input: 1e6, output: 0 } });
  const child = agent(`await chidori.prompt("hi", input); await chidori.workspace.write("a", "x").catch(() => {});`);
  const parent = agent(`await (await chidori.actors.spawn("child.ts", input)).join();`);
  const pricing = JSON.stringify({ priced: { input_per_mtok: 3, output_per_mtok: 0 } });
  const p = project({ "child.ts": child, "parent.ts": parent }, { ...provider.env, CHIDORI_PRICING: pricing });
  await p.daemon();
  for (const model of ["priced", "nameless"]) await grpc(p).start("parent.ts", { model }, { until: Until.UNTIL_END });
  expect(await p.json(["runs", "--json"])).toMatchObject([
    { costUsd: null, denials: 1 },
    { costUsd: 3, denials: 1 },
  ]);
});

test("raising a budget lets a paused agent go on", async () => {
  const p = project(
    { "thinks.ts": agent(`return chidori.prompt("hi", { maxTokens: 50 });`) },
    { CHIDORI_TEST_LLM_RESPONSE: "ok" },
  );
  await p.daemon();
  const api = grpc(p);
  await p.json(["agents", "spawn", "thinks.ts", "--name", "t", "--budget-tokens", "5", "--json"]);
  await api.reaches("t", "paused");
  expect(await p.json(["budget", "t", "--json"])).toEqual({
    spentUsd: 0,
    spentTokens: 0,
    limitUsd: null,
    limitTokens: 5,
  });
  expect(await p.json(["budget", "t", "--tokens", "100000", "--json"])).toMatchObject({ limitTokens: 100_000 });
  expect((await api.ended("t")).outputJson).toBe('"ok"');
});

test("with no daemon, answer, approve, signal and cancel write to the store and say how to go on", async () => {
  const p = project(
    { ...FILES, "write.ts": agent(`await chidori.workspace.write("c.txt", "x");`) },
    { CHIDORI_POLICY_PROFILE: "supervised" },
  );
  const first = await p.daemon();
  const before = grpc(p);
  const [asks, write, doomed] = [
    await before.start("asks.ts"),
    await before.start("write.ts"),
    await before.start("waits.ts"),
  ];
  await first.kill();

  const answered = await p.cli(["answer", asks.runId, "teal"]);
  expect(answered).toMatchObject({ code: 0, stderr: expect.stringContaining("chidorid") });
  await p.json(["approve", write.runId, "--json"]);
  expect(existsSync(p.path("c.txt"))).toBe(false);
  expect(await p.json(["cancel", doomed.runId, "--json"])).toMatchObject({ status: "stopped" });
  expectRefusal(await p.cli(["cancel", "nobody"]), /nobody/);

  const { runId } = await p.cli(["run", "waits.ts"]);
  expect((await p.cli(["signal", runId, "go", "7"])).stderr).toContain(`chidori resume ${runId}`);
  expect(await p.json(["resume", runId])).toBe(7);

  await p.daemon();
  const after = grpc(p);
  expect((await after.ended(asks.runId)).outputJson).toBe('{"colour":"teal"}');
  expect((await after.ended(write.runId)).status).toBe("completed");
  expect(p.read("c.txt")).toBe("x");
});

test("a backup of a live store restores agents with their state and mail", async () => {
  const p = project(FILES);
  await p.daemon();
  const api = grpc(p);
  await api.spawn("collector.ts", "box");
  await api.send("box", "add", "before");
  expect(await p.json(["backup", "copy", "--json"])).toEqual({ path: p.path("copy") });
  await api.send("box", "add", "after");
  expectRefusal(await p.cli(["backup", "copy"]), /copy/);

  const restored = project();
  renameSync(p.path("copy"), restored.path(".chidori"));
  await restored.daemon();
  expect(await grpc(restored).ask("box", "seen")).toEqual(["before"]);
});

test("gc and --retain remove finished runs, and nothing that a live one needs", async () => {
  const p = project(FILES);
  const first = await p.daemon();
  const api = grpc(p);
  const [live, finished] = [await api.start("asks.ts"), await api.start("asks.ts")];
  await api.runs.answer({ target: finished.runId, text: "red", until: Until.UNTIL_END });
  expect(await p.json(["gc", "--older-than", "1h", "--json"])).toEqual({ removed: 0 });
  expect(await p.json(["gc", "--older-than", "0", "--json"])).toEqual({ removed: 1 });
  await api.start("hello.ts");
  await first.kill();

  p.write("asks.ts", "");
  await p.daemon(["--retain", "1s"]);
  const { runs } = grpc(p);
  await expect
    .poll(async () => (await runs.listRuns({ pageSize: 0, pageToken: "" })).runs.map(({ runId }) => runId))
    .toEqual([live.runId]);
  expect((await runs.answer({ target: live.runId, text: "teal", until: Until.UNTIL_END })).run.outputJson).toBe(
    '{"colour":"teal"}',
  );
});
