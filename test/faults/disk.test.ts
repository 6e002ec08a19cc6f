import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, statfsSync, truncateSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openLmdb } from "../../src/store/lmdb.ts";
import { stateDir, storeFile } from "../../src/store/location.ts";
import { COLLECTOR, expectRefusal, grpc, HELLO } from "../daemon/agents.ts";
import { needs } from "../support/programs.ts";
import { agent, project } from "../support/project.ts";
import { LOOPBACK, upstream } from "../support/upstream.ts";

const MB = 2 ** 20;
const FILES = { "collector.ts": COLLECTOR, "hello.ts": HELLO };
const FULL = { code: "UNAVAILABLE", message: expect.stringContaining("Cannot write to the store") };

/** Puts the project's state on a small filesystem of its own. */
function mountState(context, p, sizeMb) {
  const state = stateDir(p.dir);
  mkdirSync(state);
  const { status } = spawnSync("mount", ["-t", "tmpfs", "-o", `size=${sizeMb}m,mode=700`, "tmpfs", state]);
  if (status !== 0) context.skip("this user may not mount a tmpfs");
  onTestFinished(() => void execFileSync("umount", ["--lazy", state]));
  return state;
}

function fill(state) {
  const { bavail, bsize } = statfsSync(state);
  writeFileSync(`${state}/filler`, Buffer.alloc(bavail * bsize));
  return () => rmSync(`${state}/filler`);
}

test("a full disk refuses new work, keeps a result that arrives meanwhile, and all goes on once there is room", async (context) => {
  const held = [];
  const world = await upstream({ "/": (_, response) => held.push(response) });
  const p = project({ ...FILES, "pays.ts": agent(`return (await fetch("${world.url}")).text();`) }, LOOPBACK);
  const state = mountState(context, p, 40);
  const daemon = await p.daemon(["--trusted", "--retain", "1s"]);
  const api = grpc(p);
  const health = async () => (await fetch(`${daemon.url}/health`)).status;
  await api.spawn("collector.ts", "box");
  await api.send("box", "add", "before");
  const paying = api.start("pays.ts");
  await expect.poll(() => held.length).toBe(1);

  const makeRoom = fill(state);
  held[0].end("paid for");
  await expect(api.send("box", "add", "refused")).rejects.toMatchObject(FULL);
  expectRefusal(await p.cli(["agents", "spawn", "collector.ts"]), /disk is full/);
  expect(await health()).toBe(503);
  expect(await p.json(["agents", "status", "box", "--json"])).toMatchObject({ status: "hibernating" });

  makeRoom();
  await expect.poll(health).toBe(200);
  await api.send("box", "add", "after");
  expect(await api.ask("box", "seen")).toEqual(["before", "after"]);
  expect([(await paying).outputJson, world.requests.length]).toEqual(['"paid for"', 1]);
});

test("a store that has filled its own disk takes work again after gc, and outlives a write too large for it", async (context) => {
  const p = project(FILES);
  mountState(context, p, 48);
  await p.daemon();
  const api = grpc(p);
  await api.spawn("collector.ts", "box");
  await expect(api.send("box", "add", "x".repeat(50 * MB))).rejects.toMatchObject(FULL);
  await api.send("box", "add", 1);

  let runs = 0;
  const filling = async () => {
    for (;;) await api.start("hello.ts", { padding: String(runs++).padEnd(MB) }, { until: 1 });
  };
  await expect(filling()).rejects.toMatchObject(FULL);
  expect(runs).toBeGreaterThan(20);
  expect((await p.json(["gc", "--older-than", "0", "--json"])).removed).toBeGreaterThan(15);
  expect(await api.start("hello.ts")).toMatchObject({ status: "completed" });
  expect(await api.ask("box", "seen")).toEqual([1]);
});

test("a store on a read-only or wholly full disk is refused in one line", async (context) => {
  const p = project(FILES);
  const state = mountState(context, p, 40);
  const makeRoom = fill(state);
  expectRefusal(await p.cli(["run", "hello.ts"]), /room|space/);
  makeRoom();
  await p.json(["run", "hello.ts"]);
  execFileSync("mount", ["-o", "remount,ro", state]);
  expectRefusal(await p.cli(["run", "hello.ts"]), /Cannot open the store.*writable/);
  expectRefusal(await p.start("chidorid", []).done, /Cannot open the store.*writable/);
});

test("a store file that is cut short or is no store is refused in one line, and left as it is", async () => {
  const p = project(FILES);
  await p.json(["run", "hello.ts"]);
  const file = storeFile(stateDir(p.dir));
  const damages = [
    () => truncateSync(file, 16_384),
    () => truncateSync(file, 100),
    () => writeFileSync(file, "not a store".repeat(5000)),
  ];
  for (const damage of damages) {
    damage();
    const before = readFileSync(file);
    expectRefusal(await p.start("chidorid", []).done, /Cannot open the store.*backup/);
    expect(readFileSync(file).equals(before)).toBe(true);
  }
});

test("a damaged journal, message, program or record fails its own agent, by name, and no other", async () => {
  const p = project({
    ...FILES,
    "other.ts": `${COLLECTOR}\nconsole.debug("a program of its own");`,
    "watcher.ts": agent(`await chidori.agents.monitor("sound"); await chidori.signal("never");`),
  });
  const first = await p.daemon();
  let api = grpc(p);
  const ids = {};
  const files = { program: "other.ts", record: "watcher.ts" };
  for (const name of ["sound", "journal", "message", "program", "record"]) {
    ids[name] = (await api.spawn(files[name] ?? "collector.ts", name)).runId;
    await api.reaches(name, "hibernating");
  }
  await api.send("message", "unread");
  await first.kill();

  const disk = openLmdb(stateDir(p.dir));
  const { journal, mail, objects, actors } = disk.tables;
  await disk.commit(() => {
    journal.put([ids.journal, 1], journal.get([ids.journal, 1]).replace("add", "bad"));
    mail.remove([ids.message, "unread", 1]);
    mail.put([ids.message, "add", 1], "{");
    const { key, value } = objects
      .scan([])
      .find((row) => row.value.includes("its own") && row.value.includes('"code"'));
    objects.put(key, value.replace("its own", "another"));
    actors.put([ids.record], "{");
  });
  await disk.close();

  await p.daemon();
  api = grpc(p);
  for (const name of ["journal", "message", "program"]) {
    await api.send(name, "add", 1);
    const error = expect.stringMatching(name === "program" ? /code.*damaged/ : `${ids[name]} is damaged`);
    expect(await api.ended(name)).toMatchObject({ status: "failed", error });
  }
  expectRefusal(await p.cli(["agents", "status", "record"]), new RegExp(`${ids.record} is damaged`));
  await api.send("sound", "quit");
  expect(await api.ended("sound")).toMatchObject({ status: "completed" });
  expect(await p.json(["agents", "list", "--json"])).toHaveLength(4);
  expect((await p.json(["gc", "--older-than", "0", "--json"])).removed).toBe(2);
  await api.spawn("collector.ts", "record");
  await api.reaches("record", "hibernating");
});

test("a commit is synced before its acknowledgement or its effect leaves", async (context) => {
  const strace = needs(context, "strace");
  const world = await upstream();
  const p = project(
    {
      "agent.ts": agent(`await chidori.receive("go"); await fetch("${world.url}/" + "the-" + "effect".toUpperCase());`),
      "collector.ts": COLLECTOR,
    },
    LOOPBACK,
  );
  const daemon = await p.daemon(["--trusted"]);
  const api = grpc(p);
  await api.spawn("agent.ts", "caller");
  await api.reaches("caller", "hibernating");

  // Every sync is held up, so that anything which does not wait for it is sure to overtake it.
  const watched = [
    "-e",
    "trace=write,writev,pwrite64,pwritev,fsync,fdatasync",
    "-e",
    "inject=fsync,fdatasync:delay_enter=200ms",
  ];
  const tracer = spawn(strace, ["-f", "-y", "-s", "20000", "-o", p.path("trace"), ...watched, "-p", daemon.child.pid]);
  onTestFinished(() => void tracer.kill());
  const [said] = await once(tracer.stderr, "data");
  if (!String(said).includes("attached")) context.skip(`strace cannot attach: ${said}`);
  const body = JSON.stringify({ name: "go", payload: "the-MESSAGE" });
  await fetch(`${daemon.url}/agents/detached/caller/send`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body,
  });
  await api.ended("caller");
  tracer.kill();
  await once(tracer, "close");

  const lines = p.read("trace").split("\n");
  const at = (pattern, from = 0) => lines.findIndex((line, index) => index >= from && pattern.test(line));
  for (const [record, outside] of [
    [/data\.mdb.*the-MESSAGE/, /socket.*delivered/],
    [/data\.mdb.*the-EFFECT/, /socket.*GET \/the-EFFECT/],
  ]) {
    const written = at(record);
    const synced = at(/f(data)?sync.*= 0/, written);
    expect(written).toBeGreaterThanOrEqual(0);
    expect(synced).toBeGreaterThan(written);
    expect(at(outside)).toBeGreaterThan(synced);
  }
});
