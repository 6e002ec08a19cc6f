import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { Until } from "../../src/gen/chidori/v1/run.ts";
import { grpc, HELLO, WAITS } from "../daemon/agents.ts";
import { agent, project } from "../support/project.ts";
import { collector } from "./collector.ts";

const REPLY = { CHIDORI_TEST_LLM_RESPONSE: "fine" };

test.each(["grpc", "http/protobuf"])("a run's spans reach a collector over %s before it exits", async (protocol) => {
  const { spans, named, env } = await collector(protocol);
  const main = agent(`
    await chidori.prompt("hi", { model: "m-1" });
    await chidori.tool("absent", { q: 1 }).catch(() => {});
    await chidori.callAgent("inner.ts");
    await (await chidori.actors.spawn("inner.ts", {}, { name: "helper" })).join();
    await chidori.branch([{ label: "left", source: "inner.ts" }]);
    await chidori.signal(["a", "b"], { timeoutMs: 1 });`);
  const p = project({ "main.ts": main, "inner.ts": agent(`await chidori.log("inside");`) }, { ...env, ...REPLY });
  const { code, stderr, runId } = await p.cli(["run", "main.ts", "--trusted"], { env: { OTEL_SERVICE_NAME: "desk" } });
  expect(code, stderr).toBe(0);

  const identity = { "agent.name": "main", "agent.run_id": runId, "chidori.run_id": runId };
  for (const span of spans)
    expect(span).toMatchObject({ service: "desk", traceId: runId.replaceAll("-", ""), attributes: identity });
  const [root, ...otherRoots] = named("agent.run main");
  const [prompt] = named("host.prompt");
  expect([root.parent, root.failed, otherRoots]).toEqual([undefined, false, []]);
  expect(prompt).toMatchObject({
    parent: root.id,
    isClient: true,
    attributes: { "call.seq": 1, "gen_ai.request.model": "m-1" },
  });
  expect(root.attributes).toMatchObject({
    "chidori.checkpoint_path": p.path(".chidori/runs", runId),
    "chidori.capability.prompt": true,
    "gen_ai.usage.total_tokens":
      prompt.attributes["gen_ai.usage.input_tokens"] + prompt.attributes["gen_ai.usage.output_tokens"],
  });
  expect(named("tool.call")).toMatchObject([
    {
      failed: true,
      attributes: {
        "tool.name": "absent",
        "tool.status": "error",
        "tool.arguments_json": '{"q":1}',
        "error.type": "Error",
      },
    },
  ]);
  expect(named("host.signal_any")[0].attributes).toMatchObject({
    "signal.listen_names": ["a", "b"],
    "signal.timed_out": true,
  });
  expect(named("host.log")).toMatchObject([
    { parent: named("host.call_agent")[0].id, isClient: false },
    { parent: named("host.spawn_actor")[0].id, attributes: { "chidori.actor_name": "helper" } },
    { parent: named("host.branch")[0].id, attributes: { "chidori.branch_label": "left" } },
  ]);
});

test("only live calls make spans, whichever process makes them", async () => {
  const { spans, env } = await collector("http/protobuf");
  const p = project(
    { "waits.ts": WAITS.replace("return", `await chidori.prompt("hi"); return`) },
    { ...env, ...REPLY },
  );
  const names = () => spans.splice(0).map(({ name }) => name);
  const { runId } = await p.cli(["run", "waits.ts"]);
  expect(names()).toEqual(["host.prompt", "agent.run waits"]);
  await p.cli(["signal", runId, "go", "1"]);
  expect(await p.json(["resume", runId])).toBe(1);
  expect(names()).toEqual(["host.signal", "agent.run waits"]);

  expect((await p.cli(["verify", "waits.ts", runId])).code).toBe(0);
  expect(await p.json(["resume", runId])).toBe(1);
  const daemon = await p.daemon();
  const replayed = await fetch(`${daemon.url}/sessions/${runId}/replay`, { method: "POST" });
  expect(await replayed.json()).toMatchObject({ status: "completed" });
  await daemon.kill("SIGTERM");
  expect(names()).toEqual([]);
});

test("the daemon links a detached agent's spans to the run that spawned and messaged it", async () => {
  const { named, env } = await collector();
  const boss = agent(
    `const worker = await chidori.agents.spawn("waits.ts"); await worker.send("go", 1); await worker.join({ timeoutMs: 30000 });`,
  );
  const p = project({ "boss.ts": boss, "waits.ts": WAITS }, env);
  const daemon = await p.daemon();
  expect((await grpc(p).start("boss.ts", {}, { until: Until.UNTIL_END })).status).toBe("completed");
  expect((await daemon.kill("SIGTERM")).code).toBe(0);

  expect(named("host.spawn_agent")[0].links).toEqual([named("agent.run waits")[0].id]);
  expect(named("host.signal")).toMatchObject([
    { links: [named("agent.run boss")[0].id], attributes: { "signal.from.kind": "agent" } },
  ]);
});

test.each(["grpc", "http/protobuf"])(
  "a %s collector that never answers, or is gone, harms no run",
  async (protocol) => {
    const silent = createServer((socket) => socket.on("error", () => {}).resume()).listen(0, "127.0.0.1");
    onTestFinished(() => void silent.close());
    await once(silent, "listening");
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${silent.address().port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    };
    const p = project({ "hello.ts": HELLO }, env);
    const quiet = await p.cli(["run", "hello.ts"]);
    expect(quiet).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("hello"),
      stderr: `Run id: ${quiet.runId}\n`,
    });

    await once(silent.close(), "close");
    const debugged = await p.cli(["run", "hello.ts"], { env: { CHIDORI_OTEL_DEBUG: "1" } });
    expect(debugged).toMatchObject({ code: 0, stderr: expect.stringContaining("OpenTelemetry") });
  },
);
