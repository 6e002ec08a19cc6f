// What reaches a mirror and when, whatever its backend.
import { rmSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { openService } from "../../src/control/open.ts";
import { TRUSTED } from "../../src/effects/policy.ts";
import { openBackend } from "../../src/mirror/backend.ts";
import { readMirror } from "../../src/mirror/reader.ts";
import { agent, project } from "../support/project.ts";
import { upstream } from "../support/upstream.ts";

const COUNTER = agent(`
  for (let count = input.count ?? 0; ; ) {
    const message = await chidori.signal(["add", "renew"]);
    if (message.name === "renew") await chidori.continueAsNew({ count });
    await chidori.reply(message, ++count);
  }`);

const sqlite = (file = project().path("runs.db")) => ({ CHIDORI_RUN_STORE: "sqlite", CHIDORI_RUN_DB: file });
const sum = (sizes) => sizes.reduce((total, size) => total + size);

/** A counter in a daemon's service, in this process. `copied` waits until the mirror's image of it is the store's. */
async function mirroredCounter() {
  const env = sqlite();
  const { dir } = project({ "counter.ts": COUNTER });
  const service = await openService({ dir, role: "daemon", env, policy: TRUSTED });
  const backend = await openBackend(env, dir);
  onTestFinished(() => service.close(0).finally(() => backend.close()));
  const { control } = service;
  const { runId } = await control.spawn({ code: { file: "counter.ts" }, input: {}, name: "counter" });
  await control.wait({ target: runId, until: "rest" });
  const image = () => readMirror(env, dir, async (mirror) => mirror.image(await mirror.run(runId)));
  const exported = async () => JSON.parse(JSON.stringify(await control.export({ target: runId })));
  return {
    runId,
    backend,
    image,
    send: (name, payload = null) => control.send({ target: runId, name, payload, from: null, until: "rest" }),
    copied: () => vi.waitFor(async () => expect(await image()).toEqual(await exported()), { timeout: 30_000 }),
    sizes: async () =>
      Promise.all(
        (await backend.names(runId)).sort().map(async (name) => gunzipSync(await backend.get(runId, name)).length),
      ),
  };
}

test("a long run is copied in pieces, and a fresh start frees the mirror's space", async () => {
  const { send, copied, sizes } = await mirroredCounter();
  await send("add", "x".repeat(1_000_000));
  await copied();
  for (const name of ["add", "add", "unread", "add", "add"]) {
    await send(name);
    await copied();
  }
  const grown = await sizes();
  expect(Math.max(...grown.slice(-3))).toBeLessThan(5000);
  await expect.poll(async () => sum(await sizes())).toBeLessThan(1_100_000);

  for (let round = 0; round < 12; round++) {
    await send("renew");
    await send("add", "y".repeat(200_000));
    await copied();
  }
  await expect.poll(async () => sum(await sizes())).toBeLessThan(1_000_000);
});

test("a segment with no parent is passed over, and a damaged or newer one is named", async () => {
  const { runId, backend, image, copied } = await mirroredCounter();
  await copied();
  const last = "9999999999999999-00000000-delta.json.gz";
  const plant = (segment) => backend.put(runId, last, gzipSync(JSON.stringify(segment)));
  const [{ record }] = (await image()).actors;
  await plant({ version: 1, parent: "gone", objects: [], actors: [{ record, position: 0, entries: [], mail: [] }] });
  await copied();
  await plant({ version: 2 });
  await expect(image()).rejects.toThrow(/has format 2.*Upgrade/);
  await backend.put(runId, last, Buffer.from("torn"));
  await expect(image()).rejects.toThrow(new RegExp(`${last}.* is damaged`));
});

test("with the mirror down a run succeeds and says so, and the next command makes the copy", async () => {
  const disk = project({ volume: "a file where the directory should be" });
  const env = sqlite(disk.path("volume/runs.db"));
  const app = project({ "agent.ts": agent(`return chidori.step("answer", () => 42);`) }, env);
  const first = await app.cli(["run", "agent.ts"]);
  expect(first).toMatchObject({ code: 0, stdout: "42\n" });
  expect(first.stderr).toMatch(/1 run is not in the mirror .*runs\.db yet: .*Nothing is lost/);
  const empty = project({}, env);
  expect(await empty.cli(["trace", first.runId])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Cannot read the mirror"),
  });

  rmSync(disk.path("volume"));
  expect((await app.cli(["stats"])).stderr).toBe("");
  expect(await empty.json(["resume", first.runId])).toBe(42);
  expect((await empty.cli(["trace", "no-such-run"])).stderr).toContain('No run "no-such-run"');
});

test.each([
  [{ CHIDORI_RUN_STORE: "ftp://files.test" }, "CHIDORI_RUN_STORE does not name a mirror"],
  [{ CHIDORI_RUN_STORE: "s3://bucket" }, "AWS_ACCESS_KEY_ID"],
  [{ CHIDORI_RUN_STORE: "https://mirror.test" }, "CHIDORI_RUN_STORE_TOKEN"],
])("%j is refused", (env, message) => expect(openBackend(env, ".")).rejects.toThrow(message));

test("a mirror that never answers does not keep the daemon from stopping", async () => {
  const silent = await upstream(new Proxy({}, { get: () => () => {} }));
  const app = project({ "counter.ts": COUNTER }, { CHIDORI_RUN_STORE: silent.url, CHIDORI_RUN_STORE_TOKEN: "t" });
  const daemon = await app.daemon();
  await app.json(["agents", "spawn", "counter.ts", "--json"]);
  await expect.poll(() => silent.requests.length).toBeGreaterThan(0);
  const { code, stdout } = await daemon.kill("SIGTERM");
  expect(code).toBe(0);
  expect(stdout).toContain("did not answer in time");
});

test("what a killed daemon owed is copied at its next start, and another daemon takes its agents over", async () => {
  const disk = project({ volume: "" });
  const env = sqlite(disk.path("volume/runs.db"));
  const app = project({ "counter.ts": COUNTER }, env);
  const lag = async ({ url }) =>
    Number(/^chidori_mirror_lag_seconds (\S+)/m.exec(await (await fetch(`${url}/metrics`)).text())[1]);
  const first = await app.daemon();
  await app.json(["agents", "spawn", "counter.ts", "--name", "counter", "--json"]);
  expect(await app.json(["agents", "ask", "counter", "add", "--json"])).toBe(1);
  await expect.poll(() => first.stdout).toContain("Cannot copy to the mirror");
  expect(await lag(first)).toBeGreaterThan(0);
  await first.kill();

  const second = await app.daemon();
  await expect.poll(() => second.stdout).toContain("Cannot copy to the mirror");
  rmSync(disk.path("volume"));
  await expect.poll(() => lag(second)).toBe(0);
  await second.kill();

  const empty = project({}, env);
  await empty.daemon(["--take-over"]);
  expect(await empty.json(["agents", "ask", "counter", "add", "--json"])).toBe(2);
});
