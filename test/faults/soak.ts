// Keeps a daemon under a steady load, and fails if its memory, descriptors or store go on growing. Linux only.
//   SOAK_MINUTES=15 SOAK_RATE=20 node test/faults/soak.ts
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { stateDir, storeFile } from "../../src/store/location.ts";

const MINUTES = Number(process.env.SOAK_MINUTES ?? 15);
/** Each round is a run with a child and a large value, and a message to an agent. */
const ROUNDS_PER_SECOND = Number(process.env.SOAK_RATE ?? 20);
const SAMPLES = 30;
const TOLERATED_GROWTH = 1.2;
const BIN = join(import.meta.dirname, "../../bin");

const AGENTS = {
  "job.ts": `
    const text = await chidori.step("text", () => String(input.n).repeat(3000));
    const child = await chidori.actors.spawn("echo.ts");
    await new Promise((resolve) => setTimeout(resolve, 5));
    return (await child.ask("say", text)).length;`,
  "echo.ts": `const message = await chidori.receive("say"); await chidori.reply(message, message.payload);`,
  "counter.ts": `
    let count = input.count ?? 0;
    for (;;) {
      const message = await chidori.receive(["add", "count"]);
      if (message.name === "count") await chidori.reply(message, count);
      else if (++count % 100 === 0) await chidori.continueAsNew({ count });
    }`,
};

const dir = mkdtempSync(join(tmpdir(), "chidori-soak-"));
for (const [file, body] of Object.entries(AGENTS)) {
  writeFileSync(join(dir, file), `import { chidori, run } from "chidori:agent";\nrun(async (input) => {${body}});`);
}
const flags = ["--dir", dir, "--http", "127.0.0.1:0", "--agent", join(dir, "job.ts"), "--retain", "10s"];
const daemon = spawn(process.execPath, [join(BIN, "chidorid.js"), ...flags], { stdio: ["ignore", "pipe", "inherit"] });
const cli = (...args) => String(execFileSync(process.execPath, [join(BIN, "chidori.js"), ...args], { cwd: dir }));

function sample() {
  const executors = readFileSync(`/proc/${daemon.pid}/task/${daemon.pid}/children`, "utf8").split(" ").filter(Boolean);
  const residentMb = (pid) => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
  return {
    daemonMb: Math.round(residentMb(daemon.pid)),
    largestChildMb: Math.round(Math.max(...executors.map(residentMb))),
    descriptors: readdirSync(`/proc/${daemon.pid}/fd`).length,
    storeKb: statSync(storeFile(stateDir(dir))).size / 1024,
  };
}

try {
  const url = await new Promise((resolve, reject) => {
    daemon.once("exit", () => reject(new Error("The daemon did not start.")));
    createInterface(daemon.stdout).on("line", (line) => {
      const address = /Listening on (http[^\s"]+)/.exec(line)?.[1];
      if (address) resolve(address);
    });
  });
  async function post(path, body) {
    const headers = { "content-type": "application/json" };
    return (await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) })).json();
  }
  cli("agents", "spawn", "counter.ts", "--name", "counter");

  const samples = [];
  const startedMs = Date.now();
  let rounds = 0;
  while (samples.length < SAMPLES) {
    const round = async (n) => {
      assert.equal((await post("/sessions", { input: { n } })).output, String(n).length * 3000);
      assert.equal((await post("/agents/detached/counter/send", { name: "add" })).delivered, true);
    };
    await Promise.all([sleep(4000 / ROUNDS_PER_SECOND), ...Array.from({ length: 4 }, () => round(rounds++))]);
    const minutes = (Date.now() - startedMs) / 60_000;
    if (minutes < (MINUTES * (samples.length + 1)) / SAMPLES) continue;
    samples.push(sample());
    console.log(JSON.stringify({ minutes: minutes.toFixed(1), rounds, ...samples.at(-1) }));
  }
  assert.equal(Number(cli("agents", "ask", "counter", "count")), rounds);

  // The first third is for warming up.
  for (const measure of Object.keys(samples[0])) {
    const peakOf = (third) =>
      Math.max(...samples.slice((third * SAMPLES) / 3, ((third + 1) * SAMPLES) / 3).map((each) => each[measure]));
    assert.ok(peakOf(2) <= peakOf(1) * TOLERATED_GROWTH, `${measure} grew from ${peakOf(1)} to ${peakOf(2)}`);
  }
  console.log(`Flat over ${rounds} rounds.`);
} finally {
  if (daemon.kill()) await once(daemon, "close");
  rmSync(dir, { recursive: true, force: true });
}
