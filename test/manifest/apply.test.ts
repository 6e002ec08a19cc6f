import { expect, test } from "vitest";
import { COUNTER, fleet, manifestOf } from "../supervision/fleet.ts";
import { agent, project } from "../support/project.ts";

test("a bad manifest, or an agent that does not compile, stops the daemon before anything starts", async () => {
  const app = project({ "counter.ts": COUNTER, "bad.ts": "const = ;" });
  const refusal = async (text) => {
    app.write("chidori.app.yml", text);
    const { code, stdout, stderr } = await app.start("chidorid", ["--http", "127.0.0.1:0"]).done;
    expect([code, stdout.includes("Listening")]).toEqual([1, false]);
    return stderr;
  };
  const good = "agents:\n  - { name: good, agent: counter.ts, keep_alive: true }\n";
  expect(await refusal(`${good}supervisers: []`)).toMatch(/^Error: chidori.app.yml:3: .*"supervisors"\?\n$/);
  expect(await refusal(`${good}  - { name: bad, agent: bad.ts, keep_alive: true }`)).toContain("bad.ts:1");
  app.write("chidori.app.yml", "");
  await app.daemon();
  expect(await app.json(["agents", "list", "--json"])).toEqual([]);
});

test("keep_alive keeps an agent's state and code over restarts of the daemon, and replaces one that completed", async () => {
  const app = await fleet(manifestOf({ kept: {}, finished: {}, stopped: {} }));
  await app.send("kept", "add", 3);
  await app.send("finished", "quit");
  await app.agents("stop", "stopped");
  await app.until({ finished: "completed 0" });
  app.write("counter.ts", COUNTER.replace("total = 0", "total = 100"));
  await app.killAndStart();
  expect([await app.total("kept"), await app.total("finished")]).toEqual([3, 100]);
  await app.until({ stopped: "stopped 0" });
  expect(app.process.stdout).toContain("chidori agents upgrade kept");
});

test("SIGHUP starts new entries and rearranges the tree around running agents; a bad manifest changes nothing", async () => {
  const agents = { a: { restart: "clean" }, b: {}, c: {} };
  const app = await fleet(manifestOf(agents, [{ name: "top", children: ["a", "b"] }]));
  const childrenOf = async (name) => (await app.tree(name))?.children.map((child) => child.name);
  await app.send("b", "add", 1);
  await app.send("c", "add", 2);

  await app.reload(manifestOf({ ...agents, d: {} }, [{ name: "top", children: ["a", "nobody"] }]));
  await expect.poll(() => app.process.stdout).toContain("nobody");
  expect(await childrenOf("top")).toEqual(["a", "b"]);

  await app.reload(
    manifestOf({ ...agents, d: {} }, [
      { name: "top", strategy: "one_for_all", children: ["a", "inner"] },
      { name: "inner", children: ["c", "d"] },
    ]),
  );
  await expect.poll(() => childrenOf("inner")).toEqual(["c", "d"]);
  await app.until({ a: "hibernating 0", b: "hibernating 0", c: "hibernating 0", d: "hibernating 0" });
  await app.send("a", "poison");
  await app.until({ a: "hibernating 1", b: "hibernating 0", c: "hibernating 1", d: "hibernating 1" });
  expect([await app.total("b"), await app.total("c")]).toEqual([1, 2]);
});

test("a schedule's runs are sessions, and the ticks missed while the daemon was down fire once", async () => {
  const recipe = { agent: "tick.ts", keep_alive: false, schedule: "* * * * * *", input: { n: 1 } };
  const app = await fleet(manifestOf({ tick: recipe }), { "tick.ts": agent("return input.n;") });
  const sessions = async () => (await app.http("/sessions")).sessions;
  await expect
    .poll(async () => (await sessions()).filter(({ status }) => status === "completed").length)
    .toBeGreaterThan(1);
  await app.process.kill();
  const downAtMs = Date.now();
  await expect.poll(() => Date.now() - downAtMs).toBeGreaterThan(3_000);
  await app.killAndStart();

  const secondsSinceDown = async () =>
    (await sessions())
      .map((session) => Date.parse(session.created_at))
      .filter((atMs) => atMs > downAtMs)
      .map((atMs) => Math.floor(atMs / 1000));
  await expect.poll(async () => (await secondsSinceDown()).length).toBeGreaterThan(1);
  const seconds = await secondsSinceDown();
  expect([...new Set(seconds)]).toEqual(seconds);
  expect(await app.http(`/sessions/${(await sessions()).at(-1).id}`)).toMatchObject({ output: 1 });
});

test("an agent sees a secret only as a placeholder", async () => {
  const secrets = { STRIPE_KEY: { env: "STRIPE", hosts: ["api.stripe.com"] } };
  const app = await fleet(
    manifestOf({ spy: { agent: "spy.ts" } }, [], { secrets }),
    { "spy.ts": agent("return process.env;") },
    { STRIPE: "sk_live_1234567890" },
  );
  expect((await app.agents("join", "spy")).output).toEqual({ STRIPE_KEY: "__CHIDORI_SECRET__STRIPE_KEY__" });
});
