import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createSandbox } from "../../src/sandbox/pool.ts";
import { project, REPO } from "../support/project.ts";
import { compile, newRun, START, testSandbox } from "./harness.ts";

const COUNTER = `let total = 0; for (let i = 0; i < input.calls; i++) total += await chidori.tool("t"); return total;`;
const one = () => ({ value: 1 });

/** A zombie counts as gone, since a container may have nothing that reaps orphans. */
function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

const soloPid = (sandbox) => sandbox.executors().find(({ name }) => name.includes("solo"))?.pid;

test("a killed executor is replaced, and its runs are replayed", async () => {
  const sandbox = testSandbox();
  const pinned = await compile(COUNTER);
  const runs = Array.from({ length: 20 }, () => newRun(sandbox, pinned));
  await Promise.all(runs.map((run) => run.begin({ calls: 5 })));
  const [{ pid, guests }] = sandbox.executors();
  expect(guests).toBe(20);
  const finishing = Promise.all(runs.slice(10).map((run) => run.finish(one)));
  process.kill(pid, "SIGKILL");
  await finishing;
  const ends = await Promise.all(runs.map((run) => run.finish(one)));
  expect(ends.map(({ value }) => value)).toEqual(Array(20).fill(5));
  expect(runs.map(({ losses }) => losses)).toEqual(Array(20).fill(1));
  expect(sandbox.executors()).toMatchObject([{ status: "running", restarts: 1, guests: 0 }]);
});

// Only /proc tells how much a process has computed.
const onLinux = test.runIf(process.platform === "linux");

onLinux("a run whose executor dies twice while it is alone has crashed, and closing interrupts one", async () => {
  const sandbox = testSandbox();
  const pinned = await compile("for (;;);");
  const run = newRun(sandbox, pinned);
  const report = run.begin();
  const killed = new Set();
  await expect
    .poll(() => {
      const pid = soloPid(sandbox);
      // Before it is computing, its death would be a failure to start.
      const isComputing = pid && Number(readFileSync(`/proc/${pid}/stat`, "utf8").split(" ")[13]) > 50;
      if (isComputing && !killed.has(pid)) process.kill(pid, "SIGKILL") && killed.add(pid);
      return killed.size;
    })
    .toBe(2);
  expect((await report).end.error).toContain("died twice");

  const guest = run.open();
  const interrupted = guest.activate({ events: run.journal.slice(0, 1) });
  await expect.poll(() => soloPid(sandbox)).toBeDefined();
  const pid = soloPid(sandbox);
  guest.close();
  expect(await interrupted).toBe("lost");
  await expect.poll(() => isAlive(pid)).toBe(false);
});

test("executors survive an interrupt of the host's process group, and not the host, even while computing", async () => {
  const files = project({
    "pinned.json": JSON.stringify(await compile("for (;;);")),
    "host.mjs": `import { createSandbox } from ${JSON.stringify(`${REPO}/src/sandbox/pool.ts`)};
      import pinned from "./pinned.json" with { type: "json" };
      const sandbox = createSandbox({ env: { CHIDORI_JS_DEADLINE_MS: "0" } });
      const events = [{ is: "begin", at: 1, seed: "", input: {}, generation: 0 }];
      sandbox.open({ ...pinned.program, id: "a", env: {} }, (address) => pinned.objects[address]).activate({ events });
      let interrupts = 0;
      process.on("SIGINT", () => interrupts++);
      setInterval(() => process.send({ interrupts, executors: sandbox.executors() }), 20);`,
  });
  const host = spawn(process.execPath, [files.path("host.mjs")], {
    detached: true,
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  onTestFinished(() => void host.kill("SIGKILL"));
  const state = async () => (await once(host, "message"))[0];
  await expect.poll(async () => (await state()).executors.length).toBe(2);
  const pids = (await state()).executors.map(({ pid }) => pid);
  if (process.platform === "linux") {
    for (const pid of pids) expect(readFileSync(`/proc/${pid}/environ`, "utf8")).toBe("");
  }
  process.kill(-host.pid, "SIGINT");
  await expect.poll(async () => (await state()).interrupts).toBe(1);
  expect(pids.map(isAlive)).toEqual([true, true]);
  host.kill("SIGKILL");
  await expect.poll(() => pids.map(isAlive)).toEqual([false, false]);
});

test("idle guests are evicted to keep within the heap, at no run's cost", async () => {
  const sandbox = testSandbox({ CHIDORI_JS_MEM_CAP_MB: "64" });
  const pinned = await compile(`const kept = new Array(1e5).fill(1.5); await chidori.tool("t"); return kept.length;`);
  const runs = Array.from({ length: 200 }, () => newRun(sandbox, pinned));
  for (const run of runs) await run.begin();
  expect(sandbox.executors()).toMatchObject([{ restarts: 0 }]);
  expect(sandbox.executors()[0].guests).toBeLessThan(80);
  for (const run of runs) expect((await run.finish()).value).toBe(1e5);
});

test("a long replay shares its executor, and lets other runs pass", async () => {
  const sandbox = testSandbox();
  const pinned = await compile(COUNTER);
  const short = newRun(sandbox, pinned);
  await short.begin({ calls: 1 });
  const calls = 100_000;
  const long = newRun(sandbox, pinned);
  long.journal = [{ ...short.journal[0], input: { calls } }];
  for (let seq = 1; seq <= calls; seq++) {
    long.journal.push({ ...short.journal[1], seq }, { is: "settle", at: START, seq, value: 1 });
  }
  const replayed = long.replay();
  expect(await Promise.race([replayed, short.finish(one)])).toMatchObject({ value: 1 });
  expect(await replayed).toMatchObject({ entries: [], end: { value: calls } });
});

test("more executors start when one is crowded", async () => {
  const sandbox = testSandbox({}, 2);
  const pinned = await compile(COUNTER);
  const wave = () => Promise.all(Array.from({ length: 64 }, () => newRun(sandbox, pinned).begin({ calls: 1 })));
  await expect.poll(() => wave().then(() => sandbox.executors().filter(({ guests }) => guests > 0).length)).toBe(2);
});

test("a value past the limits is refused clearly", async () => {
  const sandbox = testSandbox();
  const end = async (body) => (await newRun(sandbox, await compile(body)).begin()).end;
  expect((await end(`return chidori.mark("big", "x".repeat(2 ** 26)).catch((e) => e.message)`)).value).toContain(
    "64 MB",
  );
  expect((await end(`let v = 1; for (let i = 0; i < 1001; i++) v = [v]; return v;`)).error).toContain("1000 levels");
  expect((await end(`return "é\\ud800".repeat(2 ** 20)`)).value === "é\ud800".repeat(2 ** 20)).toBe(true);
});

test("a limit that is not a number is refused", () => {
  expect(() => createSandbox({ env: { CHIDORI_JS_MEM_CAP_MB: "1GB" } })).toThrow(/CHIDORI_JS_MEM_CAP_MB is "1GB"/);
});
