// Two nodes and one nats-server.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { call, freePort, listening } from "./peers/lib.mjs";
import { ASKER, agent, COUNTER, inParallel, Rig, report, sized, THREE_STEPS, timeMs } from "./rig.ts";

const FILES = {
  "counter.ts": COUNTER,
  "asker.ts": ASKER,
  "steps.ts": agent(THREE_STEPS),
  "spawner.ts": agent(
    `await Promise.all(input.names.map((name) => chidori.agents.spawn("counter.ts", { every: 1000 }, { name })));`,
  ),
  "sender.ts": agent(`for (let n = 0; n < input.count; n++) await chidori.agents.send(input.name, "add", n);`),
};

export async function cluster() {
  await using one = new Rig(FILES);
  await using two = new Rig(FILES);
  const [port, monitor] = [await freePort(), await freePort()];
  one.start("sh", ["-c", `exec nats-server -js -a 127.0.0.1 -p ${port} -m ${monitor} -sd nats 2>/dev/null`]);
  await listening(port);
  const a = await one.daemon(["--nats", `127.0.0.1:${port}`, "--node", "a"]);
  const b = await two.daemon(["--nats", `127.0.0.1:${port}`, "--node", "b"]);

  /** What the server took in while `action` ran. */
  async function traffic(action) {
    const before = await call(monitor, "/varz", undefined, "GET");
    const tookMs = await timeMs(action);
    const after = await call(monitor, "/varz", undefined, "GET");
    return { tookMs, messages: after.in_msgs - before.in_msgs, bytes: after.in_bytes - before.in_bytes };
  }

  await using three = new Rig(FILES);
  const c = await three.daemon(["--nats", `127.0.0.1:${port}`, "--node", "c"]);
  await c.run("spawner.ts", { names: ["stray"] });
  await c.stop("SIGKILL");
  report("takeover of a node with one agent", await timeMs(() => a.run("asker.ts", { name: "stray" })), "ms");

  const names = Array.from({ length: 100 }, (_, k) => `counter-${k}`);
  await b.run("spawner.ts", { names });
  const sendAll = (count) => Promise.all(names.map((name) => a.run("sender.ts", { name, count })));
  await sendAll(50);
  const each = sized(300);
  const busy = await traffic(async () => {
    await sendAll(each);
    for (const name of names) assert.equal((await b.run("asker.ts", { name })).output, 50 + each);
  });
  report(
    "100 agents send to 100 on another node, each awaiting every send",
    (100 * each * 1000) / busy.tookMs,
    "messages/s",
  );
  report("NATS publishes for each of those messages", busy.messages / (100 * each), "");
  report("NATS bytes for each", busy.bytes / (100 * each), "bytes");
  const single = await traffic(() => a.run("sender.ts", { name: names[0], count: 500 }));
  report("one agent alone: the time of a send", single.tookMs / 500, "ms");
  report("one agent alone: NATS publishes for each", single.messages / 500, "");

  const idleness = async (what) => {
    await sleep(3000);
    const idle = await traffic(() => sleep(10_000));
    report(`NATS publishes by each node, with ${what}`, idle.messages / 20, "a second");
    report("their bytes", idle.bytes / 20, "a second");
  };
  await idleness("100 idle agents");
  const idle = sized(10_000);
  await inParallel(idle / 100, (k) => b.run("spawner.ts", { names: names.map((name) => `${name}-${k}`) }), 4);
  await idleness(`${idle} more`);

  const runs = sized(50_000);
  await inParallel(runs, () => b.run("steps.ts"));
  await b.stop("SIGKILL");
  const tookMs = await timeMs(() => a.run("asker.ts", { name: names[1] }));
  report(`takeover of a node with those agents and ${runs} finished runs`, tookMs, "ms");
}
