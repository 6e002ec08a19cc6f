import { once } from "node:events";
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { dirname } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { socketPath } from "../../src/actor/socket-path.ts";
import { CONTROL_SOCKET } from "../../src/api/grpc/rpc.ts";
import { openLmdb } from "../../src/store/lmdb.ts";
import { agent, project } from "../support/project.ts";
import { COLLECTOR, expectRefusal, grpc, HELLO, logOf } from "./agents.ts";

const refusedStart = (p, args, options?) => p.start("chidorid", ["--http", "0", ...args], options).done;

test("with no daemon a command says how to start one, and creates nothing", async () => {
  const p = project();
  expectRefusal(await p.cli(["agents", "list"]), /No daemon is running.*chidorid/);
  expectRefusal(await p.cli(["cancel", "x"]), /no runs/);
  expectRefusal(await p.cli(["tree", "-d", "absent"]), /no directory absent/);
  expect(existsSync(p.path(".chidori"))).toBe(false);

  await (await p.daemon()).kill();
  expectRefusal(await p.cli(["agents", "list"]), /No daemon is running/);
});

test("a second daemon names the first, and leaves it working", async () => {
  const p = project();
  const first = await p.daemon();
  expectRefusal(await refusedStart(p, []), new RegExp(String(first.child.pid)));
  expect(await p.json(["agents", "list", "--json"])).toEqual([]);
  expectRefusal(await refusedStart(project(), ["--http", new URL(first.url).port]), /in use/);
});

test("bad settings stop the daemon before it makes a store", async () => {
  const p = project({ "bad.yml": "agents:\n  - { name: a, agent: hello.ts, keep_alvie: true }\n", "hello.ts": HELLO });
  expectRefusal(await refusedStart(p, ["--app", "bad.yml"]), /bad\.yml:2.*keep_alive/);
  expectRefusal(await refusedStart(p, ["--grpc", "0.0.0.0:0"]), /CHIDORI_API_KEY/);
  expectRefusal(await refusedStart(p, ["--http", "nonsense"]), /not an address/);
  expectRefusal(await refusedStart(p, ["--tls-cert", "hello.ts"]), /--tls-key/);
  expectRefusal(await refusedStart(p, [], { env: { CHIDORI_POLICY: "{" } }), /CHIDORI_POLICY/);
  expect(existsSync(p.path(".chidori/store"))).toBe(false);
  expectRefusal(await refusedStart(p, ["--agent", "absent.ts"]), /absent\.ts/);
});

test("a store of a newer format is refused, and left as it is", async () => {
  const p = project();
  await (await p.daemon()).kill("SIGTERM");
  const disk = openLmdb(p.path(".chidori"));
  await disk.commit(() => disk.tables.meta.put(["version"], "999"));
  await disk.close();
  const before = readFileSync(p.path(".chidori/store/data.mdb"));
  expectRefusal(await refusedStart(p, []), /newer/);
  expectRefusal(await p.cli(["cancel", "x"]), /newer/);
  expect(readFileSync(p.path(".chidori/store/data.mdb")).equals(before)).toBe(true);
});

test("SIGTERM lets a call in flight finish, ends streams, and suspends agents", async () => {
  const held = [];
  const server = createServer((_, response) => held.push(response)).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const fetches = agent(`const text = await (await fetch(input.url)).text(); await chidori.signal("go"); return text;`);
  const p = project({ "fetches.ts": fetches }, { CHIDORI_HTTP_ALLOW_HOSTS: "127.0.0.1" });
  const first = await p.daemon(["--trusted", "--grace", "30s"]);
  await grpc(p).spawn("fetches.ts", "f", {
    inputJson: JSON.stringify({ url: `http://127.0.0.1:${server.address().port}` }),
  });
  const watcher = p.start("chidori", ["tree", "--watch"]);
  await expect.poll(() => held.length === 1 && watcher.stdout !== "").toBe(true);

  const stopped = first.kill("SIGTERM");
  expectRefusal(await watcher.done, /daemon is stopping/);
  held[0].end("the reply");
  expect(await stopped).toMatchObject({ code: 0, stderr: "" });

  await p.daemon(["--trusted"]);
  const api = grpc(p);
  await api.send("f", "go");
  expect((await api.ended("f")).outputJson).toBe('"the reply"');
  expect(held).toHaveLength(1);
});

test("SIGHUP applies a new manifest, and keeps the old one over a bad one", async () => {
  const manifest = (...names) =>
    `agents:\n${names.map((name) => `  - { name: ${name}, agent: collector.ts, keep_alive: true }\n`).join("")}routes:\n  - { path: /in, agent: ${names.at(-1)}, signal: add }\n`;
  const p = project({ "collector.ts": COLLECTOR, "chidori.app.yml": manifest("a") });
  const daemon = await p.daemon();
  const reload = async (text, logged) => {
    p.write("chidori.app.yml", text);
    daemon.child.kill("SIGHUP");
    await expect.poll(() => daemon.stdout).toMatch(logged);
  };
  await reload(manifest("a", "b"), /Reloaded/);
  await reload("agnets: []", /kept the old one.*chidori\.app\.yml:1/);
  await fetch(`${daemon.url}/in`, { method: "POST", body: "hi" });
  expect(await grpc(p).ask("b", "seen")).toEqual(["hi"]);
});

test("the log names the run and agent of a crash, holds no secret, and is silent on a good run", async () => {
  const secrets = { __CHIDORI_SECRET__k__: { key: "K", value: "hunter2-value" } };
  const p = project(
    { "hello.ts": HELLO, "throws.ts": agent("throw new Error(input.text);") },
    { CHIDORI_SECRET_ENV: JSON.stringify(secrets) },
  );
  const daemon = await p.daemon();
  const api = grpc(p);
  const good = await api.start("hello.ts");
  const { runId } = await api.spawn("throws.ts", "t", { inputJson: '{"text":"with hunter2-value"}', restart: "never" });
  await expect
    .poll(() => logOf(daemon))
    .toContainEqual(
      expect.objectContaining({ level: 50, runId, agent: "t", error: expect.stringContaining("with [REDACTED:K]") }),
    );
  expect(daemon.stdout).not.toMatch(new RegExp(`hunter2|${good.runId}`));
});

test("a daemon outlives the reader of its log", async () => {
  const p = project({ "throws.ts": agent(`throw new Error("no");`) });
  const daemon = await p.daemon();
  daemon.child.stdout.destroy();
  const api = grpc(p);
  for (const _ of [1, 2]) expect((await api.start("throws.ts")).status).toBe("failed");
  expect((await daemon.kill("SIGTERM")).code).toBe(0);
});

test.each(["né #1 %20?", "deep/".repeat(30)])(
  "only the owner reaches the state and socket of a project in %s",
  async (folder) => {
    const p = project();
    const dir = p.path(folder);
    mkdirSync(dir, { recursive: true });
    // The second start meets the first one's socket file.
    await (await p.daemon(["--dir", dir])).kill();
    await p.daemon([], { env: { CHIDORI_DIR: dir } });
    expect(await p.json(["agents", "list", "--json", "-d", dir])).toEqual([]);

    const socket = socketPath(`${dir}/.chidori`, CONTROL_SOCKET);
    onTestFinished(() => rmSync(dirname(socket), { recursive: true, force: true }));
    const store = globSync("store{,/*}", { cwd: `${dir}/.chidori` }).map((path) => `${dir}/.chidori/${path}`);
    expect(store.length).toBeGreaterThan(1);
    for (const path of [socket, dirname(socket), ...store]) expect(statSync(path).mode & 0o077, path).toBe(0);
  },
);
