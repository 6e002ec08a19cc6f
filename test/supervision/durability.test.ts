import { once } from "node:events";
import { createServer } from "node:http";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { agent } from "../support/project.ts";
import { fleet, manifestOf } from "./fleet.ts";

/** A dependency that notes each request, and answers as `respond` says. */
async function dependency(respond) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ path: request.url, key: request.headers["idempotency-key"], atMs: Date.now() });
    respond(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${server.address().port}` };
}

const MAY_FETCH = { CHIDORI_HTTP_ALLOW_HOSTS: "127.0.0.1", CHIDORI_POLICY: '{ "default": "always_allow" }' };

const CALLER = agent(`
  const done = [];
  for (;;) {
    const message = await chidori.signal(["call", "get"]);
    if (message.name === "call") {
      const response = await fetch(input.url + message.payload, { method: "POST" });
      if (!response.ok) throw new Error("HTTP " + response.status);
      done.push(message.payload);
    }
    await chidori.reply(message, done);
  }`);

test("kill -9 in the middle of a group restart repeats no finished call and loses no mail", async () => {
  let isHanging = true;
  const { url, requests } = await dependency(
    (request, response) => (request.url === "/slow" && isHanging) || response.end(),
  );
  const caller = { agent: "caller.ts", input: { url }, shutdown_ms: 600_000 };
  const app = await fleet(
    manifestOf({ crasher: { restart: "clean" }, caller, last: {} }, [
      { name: "top", strategy: "one_for_all", intensity: 1, children: ["crasher", "caller", "last"] },
    ]),
    { "caller.ts": CALLER },
    MAY_FETCH,
  );
  await app.until({ last: "hibernating 0" });
  await app.send("caller", "call", "/paid");
  await app.send("caller", "call", "/slow");
  await expect.poll(() => requests.length).toBe(2);
  await app.send("crasher", "poison");
  // The last child has stopped, and the group now waits for the caller's request.
  const statuses = async () => (await app.tree("top")).children.map(({ status }) => status);
  await expect.poll(statuses).toEqual(["restarting", "running", "restarting"]);
  expect([await app.send("crasher", "add", 1), await app.send("last", "add", 2)]).toEqual([true, true]);

  await app.process.kill();
  isHanging = false;
  await app.killAndStart();
  await app.until({ crasher: "hibernating 1", caller: "hibernating 1", last: "hibernating 1" });
  expect(await Promise.all(["crasher", "caller", "last"].map(app.total))).toEqual([1, ["/paid", "/slow"], 2]);
  expect(requests.map(({ path }) => path)).toEqual(["/paid", "/slow", "/slow"]);
  expect(requests[2].key).toBe(requests[1].key);

  // The one restart that it is allowed was spent before the kill.
  await app.send("crasher", "poison");
  await app.until({ crasher: "failed 1", caller: "stopped 1", last: "stopped 1" });
});

test("an outage is waited out with a growing backoff, through a kill -9, with mail kept in order", async () => {
  const { url, requests } = await dependency((_, response) =>
    response.writeHead([1, 2, 3].includes(requests.length - 1) ? 503 : 200).end(),
  );
  const app = await fleet(
    manifestOf({ caller: { agent: "caller.ts", input: { url } } }, [
      { name: "top", backoff_ms: 500, children: ["caller"] },
    ]),
    { "caller.ts": CALLER },
    MAY_FETCH,
  );
  await app.send("caller", "call", "/paid");
  await app.send("caller", "call", "/flaky");
  await expect
    .poll(() => app.status("caller"))
    .toMatchObject({ restarts: 2, error: expect.stringContaining("503"), live: false });
  expect(await app.send("caller", "call", "/later")).toBe(true);
  await app.killAndStart();

  expect(await app.total("caller")).toEqual(["/paid", "/flaky", "/later"]);
  await app.until({ caller: "hibernating 3" });
  const tries = requests.filter(({ path }) => path === "/flaky");
  expect([tries.length, requests.length]).toEqual([4, 6]);
  for (const [index, waitMs] of [500, 1_000, 2_000].entries()) {
    expect(tries[index + 1].atMs - tries[index].atMs).toBeGreaterThanOrEqual(waitMs);
  }
});

test("a timer that start-up code sets exists once, however often the agent restarts", async () => {
  const sleeper = agent(`
    chidori.alarm(input.ms).then(() => chidori.agents.send("tally", "add", 1));
    await chidori.signal("never");`);
  const agents = {
    crasher: { restart: "clean" },
    resumed: { agent: "sleeper.ts", input: { ms: 2_000 } },
    clean: { agent: "sleeper.ts", input: { ms: 3_600_000 }, restart: "clean" },
    tally: {},
  };
  const top = { name: "top", strategy: "one_for_all", children: ["crasher", "resumed", "clean"] };
  const app = await fleet(manifestOf(agents, [top]), { "sleeper.ts": sleeper });
  const deadline = async (name) => (await app.status(name)).deadline;
  await app.until({ clean: "hibernating 0" });
  let former = await deadline("clean");
  for (const restarts of [1, 2]) {
    await app.send("crasher", "poison");
    await app.until({ resumed: `hibernating ${restarts}`, clean: `hibernating ${restarts}` });
    // An agent's deadline is its earliest, so the timer of its former life has gone.
    expect(Date.parse(await deadline("clean"))).toBeGreaterThan(Date.parse(former));
    former = await deadline("clean");
  }
  await app.killAndStart();
  await expect.poll(() => app.status("resumed")).toMatchObject({ status: "hibernating", deadline: null });
  expect(await app.total("tally")).toBe(1);
});

test("random crashes and kills in a nested tree lose no acknowledged message and deliver none twice", async () => {
  const keepers = ["k1", "k2", "k3"];
  const crashers = ["x1", "x2", "x3"];
  const agents = [...keepers.map((name) => [name, {}]), ...crashers.map((name) => [name, { restart: "clean" }])];
  const backoff = { backoff_ms: 5, max_backoff_ms: 20 };
  const app = await fleet(
    manifestOf(Object.fromEntries(agents), [
      { name: "top", strategy: "rest_for_one", intensity: 1_000, ...backoff, children: ["x1", "k1", "inner", "k3"] },
      { name: "inner", strategy: "one_for_all", intensity: 2, ...backoff, children: ["x2", "k2", "x3"] },
    ]),
  );
  const targets = await fc.sample(fc.constantFrom(...keepers, ...keepers, ...crashers), { seed: 7, numRuns: 120 });
  for (const [index, target] of targets.entries()) {
    expect(await app.send(target, keepers.includes(target) ? "add" : "poison", 1)).toBe(true);
    if (index % 50 === 30) await app.killAndStart();
  }
  const sentTo = (names) => targets.filter((target) => names.includes(target)).length;
  expect(await Promise.all(crashers.map(app.total))).toEqual([0, 0, 0]);
  expect(await Promise.all(keepers.map(app.total))).toEqual(keepers.map((name) => sentTo([name])));
  expect(await app.json(["dead-letters", "list", "--json"])).toHaveLength(sentTo(crashers));
});
