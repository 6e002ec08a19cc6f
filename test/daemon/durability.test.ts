import { execFileSync, spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { COLLECTOR, grpc, HELLO } from "./agents.ts";

const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

const executorsOf = ({ child }) =>
  execFileSync("ps", ["-A", "-o", "pid=,ppid=,args="], { encoding: "utf8" })
    .split("\n")
    .map((line) => line.trim().split(/ +/))
    .filter(([, parent, ...args]) => Number(parent) === child.pid && args.join(" ").includes("executor"))
    .map(([pid]) => Number(pid));

/** An orphan stays a zombie where nothing reaps it. */
const isRunning = (pid) =>
  /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim());

test("2,000 acknowledged messages and the state survive kill -9, in order and once each, with the source gone", async () => {
  const p = project({ "collector.ts": COLLECTOR });
  let daemon = await p.daemon();
  await p.json(["agents", "spawn", "collector.ts", "--name", "box", "--json"]);
  rmSync(p.path("collector.ts"));

  // Killed with sends in flight. The sender repeats those that were not acknowledged, under the same keys.
  const acknowledged = new Set();
  const send = ({ agents }, n) => agents.send({ target: "box", name: "add", payloadJson: String(n), id: `m${n}` });
  const before = grpc(p);
  await Promise.allSettled(
    range(0, 1000).map(async (n) => {
      await send(before, n);
      if (acknowledged.add(n).size === 100) daemon.kill();
    }),
  );
  await daemon.done;
  daemon = await p.daemon();
  const after = grpc(p);
  await Promise.all(range(0, 1000).flatMap((n) => (acknowledged.has(n) ? [] : send(after, n))));

  // Killed with mail unread.
  const stdin = range(1000, 2000).join("\n");
  expect(await p.json(["agents", "send", "box", "add", "--stdin", "--json"], { stdin })).toEqual({ delivered: 1000 });
  const executors = executorsOf(daemon);
  await daemon.kill();
  expect(executors).not.toEqual([]);
  await expect.poll(() => executors.filter(isRunning)).toEqual([]);

  await p.daemon();
  expect(await p.json(["agents", "ask", "box", "seen"])).toEqual(range(0, 2000));
  expect(await p.json(["agents", "status", "box", "--json"])).toMatchObject({ restarts: 0, mailbox: 0 });
});

test("several runs at terminals share a project with its daemon", async () => {
  const p = project({
    "collector.ts": COLLECTOR,
    "hello.ts": HELLO,
    "feeds.ts": agent(
      `for (let n = 0; n < 20; n++) await chidori.agents.send("box", "add", [input.who, n]); return input.who;`,
    ),
  });
  await p.daemon();
  const api = grpc(p);
  await api.spawn("collector.ts", "box");
  const names = ["a", "b", "c", "d"];
  expect(await Promise.all(names.map((who) => p.json(["run", "feeds.ts", "-i", `who=${who}`])))).toEqual(names);

  const seen = await api.ask("box", "seen");
  for (const who of names) expect(seen.filter(([from]) => from === who).map(([, n]) => n)).toEqual(range(0, 20));
  expect(await p.json(["runs", "--status", "completed", "--json"])).toHaveLength(4);
});

test("an endless loop, a memory hog and a killed executor harm no other run", async () => {
  const p = project(
    {
      "collector.ts": COLLECTOR,
      "hello.ts": HELLO,
      "spins.ts": agent("for (;;) {}"),
      "hogs.ts": agent("const kept = []; for (;;) kept.push(new Array(1e6).fill(1.5));"),
    },
    { CHIDORI_JS_DEADLINE_MS: "2000", CHIDORI_JS_MEM_CAP_MB: "64" },
  );
  const daemon = await p.daemon();
  const api = grpc(p);
  await api.spawn("collector.ts", "box");
  await api.send("box", "add", 1);

  const [spins, hogs, hello] = await Promise.all(["spins.ts", "hogs.ts", "hello.ts"].map((file) => api.start(file)));
  expect(spins).toMatchObject({ status: "failed", error: expect.stringContaining("CHIDORI_JS_DEADLINE_MS") });
  expect(hogs).toMatchObject({ status: "failed", error: expect.stringContaining("CHIDORI_JS_MEM_CAP_MB") });
  expect(hello.status).toBe("completed");

  await api.send("box", "add", 2);
  const executors = executorsOf(daemon);
  expect(executors).not.toEqual([]);
  for (const pid of executors) process.kill(pid, "SIGKILL");
  await api.send("box", "add", 3);
  expect(await api.ask("box", "seen")).toEqual([1, 2, 3]);
  expect((await api.agents.getAgent({ name: "box" })).agent.restarts).toBe(0);
});
