// Agents that live long: through deployments, floods, hangs, stops and restarts.
import { expect, test } from "vitest";
import { COLLECTOR, expectRefusal, grpc, logOf } from "../daemon/agents.ts";
import { agent, project } from "../support/project.ts";
import { LOOPBACK, upstream } from "../support/upstream.ts";

async function serving(files, env = {}) {
  const p = project(files, { ...LOOPBACK, ...env });
  const self = {
    p,
    agents: (...args) => p.json(["agents", ...args, "--json"]),
    async restart() {
      await self.daemon?.kill();
      self.daemon = await p.daemon(["--trusted"]);
      self.api = grpc(p);
      return self;
    },
  };
  return self.restart();
}

test("a waiting agent keeps its stored code through a deployment, until it is upgraded now or at its next start", async () => {
  const version = (name, first = "") =>
    agent(`${first}
      for (;;) {
        const message = await chidori.receive(["version", "renew"]);
        if (message.name === "renew") await chidori.continueAsNew({});
        await chidori.reply(message, message.payload ?? "${name}");
      }`);
  const served = await serving({ "agent.ts": version("one") });
  const { p, agents } = served;
  await served.api.spawn("agent.ts", "it");
  p.write("agent.ts", version("two"));
  const { api } = await served.restart();
  expect(await api.ask("it", "version")).toBe("one");

  expectRefusal(await p.cli(["agents", "upgrade", "it", "agent.ts"]), /seq 2.*two.*one/);
  await agents("upgrade", "it", "agent.ts", "--next");
  expect(await api.ask("it", "version")).toBe("one");
  await api.send("it", "renew");
  await expect.poll(async () => (await agents("status", "it")).mailbox).toBe(0);
  await api.reaches("it", "hibernating");

  p.write("agent.ts", version("three"));
  await agents("upgrade", "it", "agent.ts");
  await served.restart();
  expect(await served.api.ask("it", "version")).toBe("three");
  await agents("spawn", "agent.ts", "--name", "late");
  p.write("agent.ts", version("four", `await chidori.log("a new first call");`));
  await agents("upgrade", "late", "agent.ts", "--next");
  await served.api.send("late", "renew");
  expect(await served.api.ask("late", "version")).toBe("four");
});

test("an agent with 60,000 calls and a result of 5 MB wakes with its state, and is told of continueAsNew", async () => {
  const served = await serving({
    "agent.ts": agent(`
      let sum = 0;
      for (let n = 0; n < 60_000; n++) sum += await chidori.step("one", () => 1);
      const text = await chidori.step("large", () => "x".repeat(5_000_000));
      for (;;) await chidori.reply(await chidori.receive("state"), [sum, text.length]);`),
  });
  await served.api.spawn("agent.ts", "old");
  await served.api.reaches("old", "hibernating");
  const { api, daemon } = await served.restart();
  expect(await api.ask("old", "state")).toEqual([60_000, 5_000_000]);
  await expect.poll(() => logOf(daemon).filter(({ msg }) => msg.includes("continueAsNew"))).toHaveLength(1);
});

test("a mailbox that fills during a backoff refuses retryably, and what it took is read once, in order", async () => {
  const served = await serving({
    "agent.ts": agent(`
      if (!(await chidori.memory.get("failed"))) {
        await chidori.memory.set("failed", true);
        throw new Error("not yet");
      }
      const seen = [];
      for (let early; (early = await chidori.pollSignal("add")); ) seen.push(early.payload);
      await chidori.memory.set("seen", seen);
      return seen;`),
  });
  await served.api.spawn("agent.ts", "slow", { restart: "clean", backoffMs: 3_600_000, mailboxLimit: 3 });
  await expect.poll(async () => (await served.api.agents.getAgent({ name: "slow" })).agent.restarts).toBe(1);
  for (const n of [1, 2, 3]) await served.api.send("slow", "add", n);
  const { api } = await served.restart();
  const refusal = { code: "OVERLOADED", retryable: true, message: expect.stringContaining("mailbox full") };
  await expect(api.send("slow", "add", 4)).rejects.toMatchObject(refusal);
  await served.agents("stop", "slow");
  await served.agents("restart", "slow", "--clean");
  expect((await api.ended("slow")).outputJson).toBe("[1,2,3]");
});

test("a call that hangs is shown with its age, and a deadline ends it", async () => {
  const world = await upstream({ "/": () => {} });
  const { p, api } = await serving({
    "agent.ts": agent(`
      const controller = new AbortController();
      chidori.signal("hurry").then(() => setTimeout(() => controller.abort(new Error("too slow")), 10));
      return chidori.util.tryCall(() => fetch("${world.url}", { signal: controller.signal }));`),
  });
  const before = Date.now();
  const { runId } = await api.start("agent.ts", {}, { until: 1 });
  await expect.poll(() => world.requests.length).toBe(1);
  const [{ waitingOn, since }] = await p.json(["runs", "--json"]);
  expect(JSON.stringify(waitingOn)).toContain("http");
  expect(Date.parse(since)).toBeGreaterThanOrEqual(before);
  await api.send(runId, "hurry");
  expect(JSON.parse((await api.ended(runId)).outputJson)).toEqual({ ok: false, error: "too slow" });
  await expect.poll(() => world.requests[0].closed).toBe(true);
});

test("cancel hangs up the requests of a run's descendants, which are stopped by the time that it is", async () => {
  const world = await upstream({ "/": () => {} });
  const { p, api } = await serving({
    "agent.ts": agent(`
      const depth = input.depth ?? 0;
      if (depth < 2) await chidori.actors.spawn("agent.ts", { depth: depth + 1 });
      await fetch("${world.url}");`),
  });
  const { runId } = await api.start("agent.ts", {}, { until: 1 });
  await expect.poll(() => world.requests.length).toBe(3);
  const cancelling = p.cli(["cancel", runId]);
  expect((await api.ended(runId)).status).toBe("stopped");
  for (const pid of [1, 2]) expect((await api.run(`${runId}/actor-${pid}`)).status).toBe("stopped");
  await expect.poll(() => world.requests.map(({ closed }) => closed)).toEqual([true, true, true]);
  expect((await cancelling).code).toBe(0);
});

test("an agent that was stopped with a question open asks it again when it is restarted", async () => {
  const { p, api, agents } = await serving({ "agent.ts": agent(`return chidori.input("Which colour?");`) });
  await api.spawn("agent.ts", "asker");
  await api.reaches("asker", "paused");
  await agents("stop", "asker");
  await agents("restart", "asker");
  await api.reaches("asker", "paused");
  await p.json(["answer", "asker", "red", "--json"]);
  expect((await api.ended("asker")).outputJson).toBe('"red"');
});

test("a message that crashes a sub-agent becomes a dead letter, like one that crashes the handler", async () => {
  const { p, api } = await serving({
    "agent.ts": COLLECTOR.replace('throw new Error("it blew up")', 'await chidori.callAgent("fails.ts")'),
    "fails.ts": agent(`throw new Error("it blew up");`),
  });
  await api.spawn("agent.ts", "box", { poison: "dead-letter" });
  for (const payload of [1, "boom", 2]) await api.send("box", "add", payload);
  expect(await api.ask("box", "seen")).toEqual([1, 2]);
  expect(await p.json(["dead-letters", "list", "--json"])).toMatchObject([{ payload: "boom" }]);
  expect((await api.agents.getAgent({ name: "box" })).agent.restarts).toBe(0);
});
