import { expect, test } from "vitest";
import { agent } from "../support/project.ts";
import { fleet, manifestOf } from "./fleet.ts";

/** Under `clean` a throw is a crash, and the message that caused it is not seen again. */
const CRASHES = { restart: "clean", poison: "fail" };

test("each strategy restarts its own group, and siblings come back with their state", async () => {
  const strategies = { one_for_one: [0, 1, 0], rest_for_one: [0, 1, 1], one_for_all: [1, 1, 1] };
  const childrenOf = (strategy) => ["a", "b", "c"].map((name) => `${strategy}.${name}`);
  const names = Object.keys(strategies).flatMap(childrenOf);
  const app = await fleet(
    manifestOf(
      Object.fromEntries(names.map((name) => [name, name.endsWith(".b") ? CRASHES : {}])),
      Object.keys(strategies).map((strategy) => ({ name: strategy, strategy, children: childrenOf(strategy) })),
    ),
  );
  for (const name of names) await app.send(name, "add", 7);
  await app.until(Object.fromEntries(names.map((name) => [name, "hibernating 0"])));
  for (const [strategy, restarts] of Object.entries(strategies)) {
    await app.send(`${strategy}.b`, "poison");
    await app.until(Object.fromEntries(childrenOf(strategy).map((name, i) => [name, `hibernating ${restarts[i]}`])));
  }
  expect(await Promise.all(childrenOf("one_for_all").map(app.total))).toEqual([7, 0, 7]);
});

test("lifetimes decide who comes back, and a person's stop triggers no restart", async () => {
  const lifetimes = {
    permanent: {},
    transient: { lifetime: "transient" },
    temporary: { ...CRASHES, lifetime: "temporary" },
    stopped: {},
  };
  const app = await fleet(manifestOf(lifetimes, [{ name: "top", children: Object.keys(lifetimes) }]));
  for (const name of Object.keys(lifetimes)) await app.send(name, "add", 1);
  await app.send("permanent", "quit");
  await app.send("transient", "quit");
  await app.send("temporary", "poison");
  await app.until({ stopped: "hibernating 0" });
  expect(await app.agents("stop", "stopped")).toMatchObject({ status: "stopped" });
  const settled = { permanent: "hibernating 1", transient: "completed 0", temporary: "failed 0", stopped: "stopped 0" };
  await app.until(settled);

  await app.killAndStart();
  expect(await app.total("permanent")).toBe(0);
  await app.until(settled);

  await app.agents("restart", "stopped");
  expect(await app.total("stopped")).toBe(1);
  await app.send("stopped", "quit");
  await app.until({ stopped: "hibernating 2" });
});

test("a failure escalates to the top, which stays failed with all mail kept until it is restarted", async () => {
  const app = await fleet(
    manifestOf({ first: {}, fragile: { poison: "fail" }, bystander: {} }, [
      { name: "top", intensity: 1, children: ["first", "inner"] },
      { name: "inner", intensity: 1, backoff_ms: 100, children: ["fragile"] },
    ]),
  );
  await app.send("first", "add", 1);
  await app.send("fragile", "add", 2);
  await app.send("fragile", "poison");
  expect(await app.send("fragile", "add", 3)).toBe(true);
  await app.until({ first: "stopped 0", fragile: "failed 3", bystander: "hibernating 0" });

  await app.killAndStart();
  expect(await app.tree("top")).toMatchObject({
    status: "failed",
    children: [
      { name: "first", status: "stopped" },
      { name: "inner", status: "failed", restarts: 1, children: [{ name: "fragile", status: "failed", mailbox: 1 }] },
    ],
  });
  expect((await app.agents("status", "top")).error).toMatch(/intensity.*inner failed.*fragile failed.*poisoned/);

  await app.agents("restart", "top", "--skip-message");
  expect([await app.total("first"), await app.total("fragile")]).toEqual([1, 5]);
  expect(await app.json(["dead-letters", "list", "--json"])).toMatchObject([{ agent: "fragile", name: "poison" }]);

  expect(await app.agents("stop", "top")).toMatchObject({ status: "stopped" });
  await app.until({ first: "stopped 1", fragile: "stopped 4" });
  await app.agents("restart", "top", "--clean");
  expect([await app.total("first"), await app.total("fragile")]).toEqual([0, 0]);
});

test("a poison message becomes a dead letter at no cost, the next goes on, and it can be redriven", async () => {
  const app = await fleet(manifestOf({ a: {} }, [{ name: "top", intensity: 0, children: ["a"] }]));
  for (const name of ["add", "poison", "add"]) await app.send("a", name, 5);
  expect(await app.total("a")).toBe(10);
  const letters = () => app.json(["dead-letters", "list", "a", "--json"]);
  const [letter] = await letters();
  expect(letter).toMatchObject({ agent: "a", name: "poison", payload: 5, error: expect.stringContaining("poisoned") });

  await app.json(["dead-letters", "redrive", letter.id, "--json"]);
  expect(await app.total("a")).toBe(10);
  expect((await letters()).map(({ id }) => id === letter.id)).toEqual([false]);
  await app.until({ a: "hibernating 0" });

  for (let count = 0; count < 10; count++) await app.send("a", "poison");
  await app.until({ a: "failed 0" });
});

test("a child added at run time is supervised, and outlives the daemon", async () => {
  const app = await fleet(manifestOf({ a: CRASHES }, [{ name: "top", strategy: "rest_for_one", children: ["a"] }]));
  await app.agents("spawn", "counter.ts", "--name", "late", "--supervisor", "top");
  await app.send("late", "add", 4);
  await app.send("late", "poison");
  await app.killAndStart();
  await app.until({ a: "hibernating 0", late: "hibernating 0" });
  await app.send("a", "poison");
  await app.until({ a: "hibernating 1", late: "hibernating 1" });
  expect(await app.total("late")).toBe(4);
  expect((await app.tree("top")).children.map(({ name }) => name)).toEqual(["a", "late"]);

  const refused = await app.cli(["agents", "spawn", "counter.ts", "--supervisor", "a"]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("not a supervisor") });
});

test("an agent that fails at every start is given up on, and the rest run", async () => {
  const broken = { agent: "broken.ts", backoff_ms: 0 };
  const app = await fleet(
    manifestOf({ alone: broken, child: broken, fine: {} }, [{ name: "top", intensity: 2, children: ["child"] }]),
    { "broken.ts": agent('throw new Error("no good");') },
  );
  await app.until({ alone: "failed 3", child: "failed 2", fine: "hibernating 0" });
  await app.killAndStart();
  expect(await app.total("fine")).toBe(0);
  await app.until({ alone: "failed 3", child: "failed 2" });
});
