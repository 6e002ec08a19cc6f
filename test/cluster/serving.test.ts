import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { freePort, hasNats, natsServers, node } from "./cluster.ts";

const keeper = agent(`
  let kept = input.kept ?? null;
  for (let handled = 0; handled < 20; handled++) {
    const message = await chidori.signal(["put", "get", "length", "quit"]);
    if (message.name === "quit") return "bye";
    if (message.name === "put") kept = message.payload;
    await chidori.reply(message, message.name === "length" ? kept.length : kept);
  }
  await chidori.continueAsNew({ kept });`);

describe.skipIf(!hasNats)("a cluster", { timeout: 120_000 }, () => {
  test("any node serves any agent, session or namespace, and agent code does not know where they are", async () => {
    const nats = await natsServers();
    const files = {
      "keeper.ts": keeper,
      "asks.ts": agent(`return await chidori.input("Ready?") + (await chidori.signal("more")).payload;`),
      "caller.ts": agent(`
        const fails = async (call) => (await chidori.util.tryCall(call)).error;
        const far = await chidori.agents.lookup("far");
        await chidori.agents.monitor("far");
        await far.send("put", "x".repeat(3_000_000));
        const seen = [
          await far.ask("length"), (await far.status()).status, (await far.join({ timeoutMs: 20 })).status,
          await fails(() => chidori.agents.spawn("keeper.ts", {}, { name: "far" })),
          await fails(() => chidori.agents.send("nobody", "x")), await chidori.agents.lookup("nobody"),
          await chidori.memory.get("from"),
        ];
        await far.send("quit");
        seen.push((await far.join()).output, (await chidori.receive("__chidori.down__")).payload.status);
        const again = await chidori.agents.spawn("keeper.ts", { kept: "again" }, { name: "far" });
        return [...seen, await again.ask("get"), (await again.stop()).status];`),
      "writer.ts": agent(`await chidori.memory.set("from", "b");`),
    };
    const [a, b] = await Promise.all(["a", "b"].map((name) => node(name, nats.url, files, ["--agent", "asks.ts"])));
    await a.spawn("keeper.ts", "far", "--node", "b");
    expect(await a.status("far")).toMatchObject({ node: "b", status: "hibernating" });
    expect(await b.cli(["agents", "spawn", "keeper.ts", "--name", "far"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("already registered"),
    });
    expect(await a.cli(["agents", "spawn", "keeper.ts", "--node", "z"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no active node named z"),
    });
    await a.spawn("keeper.ts", "balanced", "--node", "any");
    expect(await b.json(["nodes", "--json"])).toEqual(
      ["a", "b"].map((name) => ({ node: name, status: "active", agents: 1 })),
    );
    expect((await b.json(["agents", "list", "--json"])).map((each) => `${each.name}@${each.node}`).sort()).toEqual([
      "balanced@a",
      "far@b",
    ]);
    expect(
      (await a.json(["tree", "--json"])).children.map(({ name, children }) => [name, children.at(-1).name]),
    ).toEqual([
      ["a", "balanced"],
      ["b", "far"],
    ]);

    await b.http("/sessions", { agent: "writer.ts", input: {} });
    const [, called] = await a.http("/sessions", { agent: "caller.ts", input: {} });
    expect(called.output ?? called.error).toEqual([
      3_000_000,
      "hibernating",
      "hibernating",
      expect.stringContaining("already registered"),
      expect.stringContaining("unknown agent"),
      null,
      "b",
      "bye",
      "completed",
      "again",
      "stopped",
    ]);

    const [, session] = await a.http("/sessions", { input: {}, session_id: "order 7" });
    expect((await b.http("/sessions", { input: {}, session_id: "order 7" }))[0]).toBe(409);
    expect((await b.http(`/sessions/${session.run_id}/resume`, { response: "yes" }))[1]).toMatchObject({
      status: "paused",
      pending_signal_name: "more",
    });
    expect((await b.http("/sessions/order%207/signal", { name: "more", payload: "!" }))[1]).toMatchObject({
      status: "completed",
      output: "yes!",
    });
    expect((await b.http("/sessions"))[1].sessions).toHaveLength(3);
    expect((await b.http(`/sessions/${crypto.randomUUID()}`))[0]).toBe(404);

    // A command on a node's directory reaches the whole cluster through that node.
    a.write("reader.ts", agent(`return await chidori.memory.get("from");`));
    expect(await a.json(["run", "reader.ts"])).toBe("b");
  });

  test("logs follow an agent on another node, and other programs send and listen over NATS", async () => {
    const nats = await natsServers();
    const files = { "logger.ts": agent(`await chidori.log((await chidori.signal("say")).payload);`) };
    const [a, b] = await Promise.all(["a", "b"].map((name) => node(name, nats.url, files)));
    const client = await nats.client();
    const events = [];
    client.subscribe("chidori.default.events.>", {
      callback: (_, message) => events.push([message.subject, message.json().name]),
    });
    await client.flush();
    await b.spawn("logger.ts", "log.ger");
    const following = a.cli(["agents", "logs", "log.ger", "-f"]);
    const request = async (name, body) =>
      (await client.request(`chidori.default.send.${name}`, body, { timeout: 20_000 })).json();
    expect(await request("log.ger", "{")).toMatchObject({
      delivered: false,
      error: expect.stringContaining("not valid JSON"),
    });
    expect(await request("nobody", '{"name":"say"}')).toMatchObject({
      delivered: false,
      error: expect.stringContaining("Unknown agent"),
    });
    expect(await request("log.ger", '{"name":"say","payload":"from outside"}')).toEqual({ delivered: true });
    expect((await following).stdout).toContain("from outside");
    await expect
      .poll(() => events)
      .toEqual(["started", "completed"].map((type) => [`chidori.default.events.agent.${type}`, "log.ger"]));
  });

  test("an ask that is open while its agent moves is delivered once, and answered", async () => {
    const nats = await natsServers();
    const files = {
      "slow.ts": agent(`
        const question = await chidori.signal("question");
        await chidori.signal("go");
        await chidori.reply(question, { again: await chidori.pollSignal("question") });`),
    };
    const [a, b] = await Promise.all(["a", "b"].map((name) => node(name, nats.url, files)));
    await b.spawn("slow.ts", "slow");
    const asking = a.ask("slow", "question");
    await expect.poll(async () => (await a.status("slow")).waitingFor).toEqual(["go"]);
    await a.json(["nodes", "drain", "b", "--json"]);
    await b.send("slow", "go");
    expect(await asking).toEqual({ again: null });
  });

  test("a manifest's agents start once and its schedule fires once, however many nodes have it", async () => {
    const nats = await natsServers();
    const files = {
      "keeper.ts": keeper,
      "tick.ts": agent(`return 1;`),
      "chidori.app.yml": `agents:
  - { name: kept, agent: keeper.ts, keep_alive: true }
  - { name: tick, agent: tick.ts, schedule: "*/2 * * * * *" }
supervisors:
  - { name: top, children: [kept] }
`,
    };
    const [a] = await Promise.all(["a", "b", "c"].map((name) => node(name, nats.url, files)));
    const ticks = async () =>
      (await a.http("/sessions"))[1].sessions.map((session) => Math.floor(Date.parse(session.created_at) / 2000));
    await expect.poll(async () => (await ticks()).length).toBeGreaterThan(3);
    const fired = await ticks();
    expect(fired).toEqual([...new Set(fired)]);
    expect((await a.json(["agents", "list", "--json"])).map(({ name }) => name)).toEqual(["kept"]);
  });

  test("a store that began alone joins with its agents, outlives a NATS that lost everything, and frees its log", async () => {
    const nats = await natsServers();
    const files = {
      "keeper.ts": keeper,
      "writer.ts": agent(`await chidori.memory.set("k", 1);`),
      "reader.ts": agent(`return await chidori.memory.get("k");`),
    };
    const a = await node("a", undefined, files);
    await a.spawn("keeper.ts", "old", "-i", "kept=from before");
    await a.http("/sessions", { agent: "writer.ts", input: {} });
    await a.process.kill("SIGTERM");
    a.natsUrl = nats.url;
    await a.start();
    const b = await node("b", nats.url, files);
    expect(await b.ask("old", "get")).toBe("from before");

    const [server] = nats.servers;
    await server.kill();
    server.wipe();
    await server.start();
    await expect.poll(() => a.process.stdout).toContain("Restoring them");

    const streams = (await (await nats.client()).jetstreamManager()).streams;
    for (let round = 0; round < 200; round++) await a.send("old", "put", `${round}`.padEnd(100_000, "."));
    // Each of those 20 MB went through the log several times.
    await expect.poll(async () => (await streams.info("chidori_default_log")).state.bytes).toBeLessThan(12_000_000);

    const large = "é".repeat(900_000);
    await a.send("old", "put", large);
    await a.process.kill();
    rmSync(a.path(".chidori"), { recursive: true });
    expect(await b.ask("old", "get")).toBe(large);
    expect((await b.http("/sessions", { agent: "reader.ts", input: {} }))[1].output).toBe(1);
  });

  test("a daemon that cannot join says why, and its store is left as it was", async () => {
    const [locked, plain, nats] = await Promise.all([
      natsServers(1, ["-js", "--auth", "sesame"]),
      natsServers(1, []),
      natsServers(),
    ]);
    const files = { "keeper.ts": keeper };
    const [alone, first] = await Promise.all([node("alone", undefined, files), node("first", nats.url, files)]);
    await Promise.all([alone.spawn("keeper.ts", "twin", "-i", "kept=mine"), first.spawn("keeper.ts", "twin")]);
    await alone.process.kill("SIGTERM");
    const refusal = async (home, ...flags) => {
      const { code, stderr } = await home.start("chidorid", ["--http", "127.0.0.1:0", ...flags]).done;
      expect(code).toBe(1);
      expect(stderr.trim().split("\n")).toHaveLength(1);
      return stderr;
    };
    const there = { start: project().start };
    const onAlone = { start: (binary, args) => there.start(binary, [...args, "--dir", alone.dir]) };
    const signed = (token) => locked.url.replace("//", `//${token}@`);
    expect(await refusal(onAlone, "--nats", `nats://127.0.0.1:${await freePort()}`)).toContain("cannot be reached");
    expect(await refusal(onAlone, "--nats", signed("hunter2"))).toMatch(/^(?!.*hunter2).*refused the credentials/);
    expect(await refusal(onAlone, "--nats", plain.url)).toContain("JetStream off");
    expect(await refusal(onAlone, "--nats", nats.url, "--node", "first")).toContain("already in this cluster");
    expect(await refusal(onAlone, "--nats", nats.url)).toContain("both have the agent twin");
    alone.natsUrl = signed("sesame");
    await alone.start();
    expect(await alone.ask("twin", "get")).toBe("mine");
    await alone.process.kill("SIGTERM");
    expect(await refusal(onAlone)).toContain("belongs to the cluster default");
  });
});
