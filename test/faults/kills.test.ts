import { expect, test } from "vitest";
import { grpc } from "../daemon/agents.ts";
import { runIdOf } from "../runs/support.ts";
import { agent, project } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { LOOPBACK, upstream } from "../support/upstream.ts";

const KILLS = Number(process.env.FAULT_KILLS ?? 5);
const LANES = ["a", "b", "c"];

const FILES = {
  "relay.ts": agent(`
    for (let left = 50; left > 0; left--) {
      const { payload } = await chidori.receive("job");
      await fetch(payload.url, { method: "POST", body: String(payload.n) });
      await chidori.agents.send("tally", "done", payload);
    }
    await chidori.continueAsNew({});`),
  "tally.ts": agent(`
    const { next = {}, wrong = [] } = input;
    for (let left = 200; left > 0; left--) {
      const message = await chidori.receive(["done", "report"]);
      if (message.name === "report") await chidori.reply(message, { next, wrong });
      else if (message.payload.n === (next[message.payload.lane] ?? 0)) next[message.payload.lane] = message.payload.n + 1;
      else wrong.push(message.payload);
    }
    await chidori.continueAsNew({ next, wrong });`),
  "double.ts": agent(`return chidori.step("double", () => input.n * 2);`),
};

/** Clients of one address share a connection, which backs off after a failure. */
async function connectedTo(p) {
  const api = grpc(p);
  await expect.poll(() => api.health.check({ service: "" })).toBeDefined();
  return api;
}

/**
 * Ends the daemon with `signal` again and again while clients send and start runs. Each message goes through an
 * outside call and on to a second agent. Resolves how often each lane's outside calls were repeated.
 */
async function underLoad(signal, times) {
  const world = await upstream(Object.fromEntries(LANES.map((lane) => [`/${lane}`, (_, response) => response.end()])));
  const p = project(FILES, LOOPBACK);
  const next = Object.fromEntries(LANES.map((lane) => [lane, 0]));
  const results = new Map();
  const send = ({ agents }, lane) => {
    const payloadJson = JSON.stringify({ lane, n: next[lane], url: `${world.url}/${lane}` });
    return agents.send({ target: lane, name: "job", payloadJson, id: `job-${next[lane]}` }).then(() => next[lane]++);
  };
  const start = async (api) => {
    const { runId, outputJson } = await api.start("double.ts", { n: results.size });
    results.set(runId, outputJson);
  };

  for (let life = 0; life < times; life++) {
    const daemon = await p.daemon(["--trusted"]);
    const api = await connectedTo(p);
    if (life === 0)
      await Promise.all([api.spawn("tally.ts", "tally"), ...LANES.map((lane) => api.spawn("relay.ts", lane))]);
    const untilRefused = async (request) => {
      for (;;) await request();
    };
    const clients = [...LANES.map((lane) => () => send(api, lane)), () => start(api)].map(untilRefused);
    const ending = Promise.allSettled(clients);
    // Now and then it is still recovering from the last time.
    const calls = world.requests.length + (life % 5 === 3 ? 0 : Math.ceil(Math.random() * 60));
    await expect.poll(() => world.requests.length, { interval: 1 }).toBeGreaterThanOrEqual(calls);
    const { code } = await daemon.kill(signal);
    if (signal === "SIGTERM") expect(code).toBe(0);
    for (const { reason } of await ending) expect(reason.code, reason.message).toBe("UNAVAILABLE");
  }

  await p.daemon(["--trusted"]);
  const api = await connectedTo(p);
  await Promise.all(LANES.map((lane) => send(api, lane)));
  await expect.poll(() => api.ask("tally", "report"), { timeout: 120_000 }).toEqual({ next, wrong: [] });
  for (const [runId, outputJson] of results)
    expect(await api.run(runId)).toMatchObject({ status: "completed", outputJson });
  expect((await p.json(["agents", "list", "--json"])).map(({ restarts }) => restarts)).toEqual([0, 0, 0, 0]);
  return LANES.map((lane) => {
    const requests = world.to(`/${lane}`);
    const keys = new Set(requests.map(({ headers, body }) => `${body} ${headers["idempotency-key"]}`));
    expect(keys.size).toBe(next[lane]);
    return requests.length - keys.size;
  });
}

test("kill -9 under load loses nothing acknowledged, and repeats only a call that it cut off", {
  timeout: 60_000 + KILLS * 20_000,
}, async () => {
  for (const repeats of await underLoad("SIGKILL", KILLS)) expect(repeats).toBeLessThanOrEqual(KILLS);
});

test("SIGTERM under load loses nothing and repeats nothing", { timeout: 120_000 }, async () => {
  expect(await underLoad("SIGTERM", 3)).toEqual([0, 0, 0]);
});

test("kill -9 in a fan-out repeats no finished call and loses no mail, and the children keep model and policy", async () => {
  let isHolding = true;
  const world = await upstream({
    "/first": (_, response) => response.end(),
    "/second": ({ body }, response) => (isHolding && body % 2 === 1) || response.end(),
  });
  const provider = await anthropicServer(() => "ok");
  const p = project(
    {
      "agent.ts": agent(`
        const options = { intercept: { model: "claude-haiku-4-5" } };
        const children = await Promise.all([0, 1, 2, 3, 4, 5].map((n) => chidori.actors.spawn("child.ts", { n }, options)));
        for (const child of children) await child.send("early", "kept");
        const outputs = [];
        for (const child of children) outputs.push((await child.join()).output);
        const notes = [];
        for (let note; (note = await chidori.pollSignal("note")); ) notes.push(note.payload);
        return { outputs, notes: notes.sort() };`),
      "child.ts": agent(`
        const post = (path) => fetch("${world.url}" + path, { method: "POST", body: String(input.n) });
        await post("/first");
        await chidori.actors.send("parent", "note", input.n);
        await post("/second");
        await chidori.prompt("hello");
        const { ok } = await chidori.util.tryCall(() => chidori.workspace.write("out.txt", ""));
        return [(await chidori.receive("early")).payload, ok];`),
    },
    { ...LOOPBACK, ...provider.env },
  );
  const policy = { default: "always_allow", rules: [{ target: "workspace:write", decision: "never_allow" }] };
  const first = await p.daemon([], { env: { CHIDORI_POLICY: JSON.stringify(policy) } });
  const { runId } = await grpc(p).start("agent.ts", {}, { until: 1 });
  await expect.poll(() => [world.to("/second").length, provider.requests.length]).toEqual([6, 3]);
  for (const pid of [1, 3, 5]) await grpc(p).ended(`${runId}/actor-${pid}`);
  await first.kill();

  isHolding = false;
  await p.daemon(["--trusted", "--model", "claude-sonnet-4-5"]);
  const { outputJson } = await grpc(p).ended(runId);
  expect(JSON.parse(outputJson)).toEqual({ outputs: Array(6).fill(["kept", false]), notes: [0, 1, 2, 3, 4, 5] });
  const bodies = (path) =>
    world
      .to(path)
      .map(({ body }) => Number(body))
      .sort();
  expect([bodies("/first"), bodies("/second")]).toEqual([
    [0, 1, 2, 3, 4, 5],
    [0, 1, 1, 2, 3, 3, 4, 5, 5],
  ]);
  expect(provider.requests.map(({ body }) => body.model)).toEqual(Array(6).fill("claude-haiku-4-5"));
});

test("a run whose process was killed is not shown as running, and goes on when resumed", async () => {
  let isHolding = true;
  const world = await upstream({ "/": (_, response) => isHolding || response.end("done") });
  const p = project({ "agent.ts": agent(`return (await fetch("${world.url}")).text();`) }, LOOPBACK);
  await p.daemon();
  const running = p.start("chidori", ["run", "agent.ts", "--trusted"]);
  const runId = await runIdOf(running);
  await expect.poll(() => world.requests.length).toBe(1);
  expect(await p.json(["runs", "--json"])).toMatchObject([{ runId, status: "running" }]);
  await running.kill();
  expect(await p.json(["runs", "--json"])).toMatchObject([{ runId, status: "interrupted" }]);
  isHolding = false;
  expect(await p.json(["resume", "agent.ts", runId, "--trusted"])).toBe("done");
});
