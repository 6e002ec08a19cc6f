// Three daemons under steady numbered traffic, from clients and between agents, while nodes and NATS fail.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { agent } from "../support/project.ts";
import { cable, hasNats, natsServers, node } from "./cluster.ts";

const files = {
  /** Checks that each sender's numbers come once and in order, and tells the outside of each. */
  "ledger.ts": agent(`
    const { counts = {}, faults = [] } = input;
    for (let handled = 0; handled < 200; handled++) {
      const message = await chidori.signal(["n", "report"]);
      if (message.name === "report") {
        await chidori.reply(message, { counts, faults });
        continue;
      }
      const { sender, n } = message.payload;
      if (n !== (counts[sender] ?? 0) + 1) faults.push(\`\${sender}: \${n} after \${counts[sender]}\`);
      counts[sender] = n;
      await fetch(input.url, { method: "POST", body: JSON.stringify({ ledger: input.name, sender, n }) });
    }
    await chidori.continueAsNew({ ...input, counts, faults });`),
  "pump.ts": agent(`
    let n = input.n ?? 0;
    for (let round = 0; round < 100; round++) {
      await Promise.all([1, 2].map(() => chidori.agents.send(input.to, "n", { sender: "pump", n: ++n })));
      if (!(await chidori.signal("stop", { timeoutMs: 150 })).timedOut) return n;
    }
    await chidori.continueAsNew({ ...input, n });`),
};

/**
 * The outside world. A request may come again only under the key that it had, and only if it is its ledger's latest,
 * which may have been cut off. `lateRequests` allows for those that a frozen node had already cleared.
 */
async function witness() {
  const keys = new Map();
  const latest = new Map();
  const self = { url: "", faults: [], counts: {}, lateRequests: 0 };
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    const key = request.headers["idempotency-key"];
    response.end();
    if (!body) return;
    const { ledger, sender, n } = JSON.parse(body);
    if (!keys.has(body)) {
      keys.set(body, key);
      latest.set(ledger, body);
      self.counts[`${ledger} ${sender}`] = n;
    } else if (keys.get(body) !== key || (latest.get(ledger) !== body && self.lateRequests-- <= 0))
      self.faults.push(body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(self, { url: `http://127.0.0.1:${server.address().port}/` });
}

async function busyCluster(serverCount) {
  const nats = await natsServers(serverCount);
  const wire = await cable(nats);
  const outside = await witness();
  const a = await node("a", nats.url, files);
  const [b, c] = await Promise.all([node("b", nats.url, files), node("c", wire.url, files)]);
  const names = ["a", "b", "c"];
  await Promise.all(
    names.map((name) =>
      a.spawn("ledger.ts", `ledger-${name}`, "--node", name, "-i", `url=${outside.url}`, "-i", `name=${name}`),
    ),
  );
  await Promise.all(
    names.map((name, k) => a.spawn("pump.ts", `pump-${name}`, "--node", name, "-i", `to=ledger-${names[(k + 1) % 3]}`)),
  );

  let isRunning = true;
  const refusals = [];
  const clients = names.map(async (name) => {
    let n = 0;
    while (isRunning) {
      const answer = await a
        .send(`ledger-${name}`, "n", { sender: "client", n: n + 1 })
        .catch((error) => [0, error.message]);
      if (answer[1].delivered) n++;
      else if (refusals.push(answer) > 20) break;
      await new Promise((resolve) => setTimeout(resolve, 60));
    }
    return n;
  });
  onTestFinished(() => {
    isRunning = false;
  });

  /** Waits until each ledger has heard anew from both of its senders. */
  async function flows() {
    const before = { ...outside.counts };
    const stalled = () =>
      names
        .flatMap((name) => ["pump", "client"].map((sender) => `${name} ${sender}`))
        .filter((flow) => !(outside.counts[flow] > (before[flow] ?? 0) + 4));
    await expect.poll(stalled, { timeout: 60_000 }).toEqual([]);
  }

  async function audit() {
    isRunning = false;
    const sent = await Promise.all(clients);
    for (const [k, name] of names.entries()) {
      const pump = `pump-${names[(k + 2) % 3]}`;
      await a.send(pump, "stop");
      const { output, restarts } = await a.json(["agents", "join", pump, "--json"]);
      expect(await a.ask(`ledger-${name}`, "report")).toEqual({
        counts: { client: sent[k], pump: output },
        faults: [],
      });
      expect(restarts).toBe(0);
    }
    expect({ refusals, repeats: outside.faults }).toEqual({ refusals: [], repeats: [] });
  }

  await flows();
  const nodeOf = async (name) => (await a.status(name)).node;
  return { nats, wire, outside, a, b, c, flows, audit, nodeOf };
}

describe.skipIf(!hasNats).each([1, 3])("with %i NATS servers", { timeout: 240_000 }, (serverCount) => {
  test("a killed node's agents go on: there if it is back in time, else elsewhere, even with its disk gone", async () => {
    const { a, b, c, flows, audit, nodeOf } = await busyCluster(serverCount);
    await c.process.kill();
    await c.start();
    await flows();

    await b.process.kill();
    rmSync(b.path(".chidori"), { recursive: true });
    await flows();
    expect(await nodeOf("ledger-b")).not.toBe("b");
    expect(await a.json(["nodes", "--json"])).toContainEqual({ node: "b", status: "down", agents: 0 });
    await b.start();
    expect(await b.json(["nodes", "--json"])).toContainEqual({ node: "b", status: "active", agents: 0 });

    await c.process.kill();
    await flows();
    await c.start();
    expect(c.process.stdout).toContain("fenced");
    await flows();
    await audit();
  });

  test("a node that was frozen or cut off past its lease is fenced when it is let back", async () => {
    const { wire, outside, b, c, flows, audit, nodeOf } = await busyCluster(serverCount);
    wire.cut();
    await flows();
    wire.mend();
    await expect.poll(() => c.process.stdout).toContain("fenced");
    await flows();
    expect(await nodeOf("ledger-c")).not.toBe("c");

    b.process.child.kill("SIGSTOP");
    // It hosts two ledgers at most.
    outside.lateRequests = 2;
    await flows();
    b.process.child.kill("SIGCONT");
    await expect.poll(() => b.process.stdout).toContain("fenced");
    await flows();
    expect(await nodeOf("ledger-b")).not.toBe("b");
    await audit();
  });

  test("work goes on by itself after NATS is killed, and a drain is not seen by senders", async () => {
    const { nats, a, flows, audit, nodeOf } = await busyCluster(serverCount);
    await Promise.all(nats.servers.map((server) => server.kill()));
    await expect.poll(async () => (await a.http("/health"))[0]).toBe(503);
    await Promise.all(nats.servers.map((server) => server.start()));
    await flows();
    if (serverCount === 3) {
      await nats.servers[0].kill();
      await flows();
    }
    expect(await a.json(["nodes", "drain", "a", "--json"])).toContainEqual({ node: "a", status: "drained", agents: 0 });
    await flows();
    expect(await nodeOf("ledger-a")).not.toBe("a");
    await audit();
  });
});
