// What the scenarios share: a throwaway project, real processes in it, and ways to time them.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { call, freePort, until } from "./peers/lib.mjs";

export const REPO = join(import.meta.dirname, "../..");
/** Multiplies the size of every scenario's input. */
export const sized = (count) => Math.ceil(count * Number(process.env.SCALE ?? 1));

export const agent = (body, head = "") =>
  `import { chidori, run } from "chidori:agent";\n${head}\nrun(async (input) => {\n${body}\n});\n`;

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timeMs(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

export async function medianMs(action, times = 9) {
  const samples = [];
  while (samples.length < times) samples.push(await timeMs(action));
  return median(samples);
}

/** Calls `task(0)` to `task(count - 1)`, `callers` at a time. */
export async function inParallel(count, task, callers = 64) {
  let next = 0;
  await Promise.all(
    Array.from({ length: callers }, async () => {
      while (next < count) await task(next++);
    }),
  );
}

/** How many times a second 64 callers get `task` done. */
export async function perSecond(task, seconds = 4, callers = 64) {
  let done = 0;
  const deadline = performance.now() + seconds * 1000;
  const tookMs = await timeMs(() =>
    Promise.all(
      Array.from({ length: callers }, async () => {
        while (performance.now() < deadline) await task(done++);
      }),
    ),
  );
  return (done * 1000) / tookMs;
}

export function report(what, value, unit) {
  const rounded = Number(value.toPrecision(3)).toLocaleString("en");
  console.log(`  ${what.padEnd(72)} ${rounded.padStart(10)} ${unit}`);
}

const procFile = (pid, name) => readFileSync(`/proc/${pid}/${name}`, "utf8");
const withChildren = (pid) => [
  pid,
  ...readdirSync(`/proc/${pid}/task`).flatMap((task) =>
    procFile(pid, `task/${task}/children`).split(" ").filter(Boolean),
  ),
];

export class Rig {
  dir = mkdtempSync(join(tmpdir(), "chidori-bench-"));
  #children = new Set();

  constructor(files, env = {}) {
    this.env = { PATH: `${process.env.PATH}:/usr/sbin`, HOME: this.dir, CHIDORI_QUIET: "1", ...env };
    symlinkSync(join(REPO, "node_modules"), join(this.dir, "node_modules"));
    for (const [name, text] of Object.entries(files)) writeFileSync(join(this.dir, name), text);
  }

  node(args, input?) {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, {
      cwd: this.dir,
      env: this.env,
      input,
      encoding: "utf8",
      maxBuffer: 2 ** 30,
    });
    assert.equal(status, 0, stderr);
    return { stdout, runId: /Run id: (\S+)/.exec(stderr)?.[1] };
  }

  cli(args, input?) {
    return this.node([join(REPO, "bin/chidori.js"), ...args], input);
  }

  start(command, args) {
    const child = spawn(command, args, { cwd: this.dir, env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    this.#children.add(child.on("exit", () => this.#children.delete(child)));
    return child;
  }

  /** Resolves when the daemon says that it listens. `wrapper` is a command to run it under. */
  async daemon(flags = [], wrapper = []) {
    const port = await freePort();
    const [command, ...args] = [
      ...wrapper,
      process.execPath,
      join(REPO, "bin/chidorid.js"),
      "--trusted",
      "--http",
      `${port}`,
      ...flags,
    ];
    const child = this.start(command, args);
    await new Promise((resolve, reject) =>
      child.on("exit", reject).stdout.on("data", (text) => `${text}`.includes("Listening on") && resolve()),
    );
    const sum = (file, read) => withChildren(child.pid).reduce((total, pid) => total + read(procFile(pid, file)), 0);
    return {
      port,
      child,
      get: (path) => call(port, path, undefined, "GET"),
      post: (path, body) => call(port, path, body),
      /** Runs an agent file as a session, to its end or first pause. */
      async run(file, input = {}) {
        const session = await call(port, "/sessions", { agent: file, input });
        assert.equal(session.error, null);
        return session;
      },
      /** With its executors. Mapped pages of the store, which the kernel can drop, are in `rss` and not in `anon`. */
      memoryMb: (kind = "VmRSS") =>
        sum("status", (text) => Number(new RegExp(`${kind}:\\s+(\\d+)`).exec(text)[1])) / 1024,
      cpuMs: () =>
        sum("stat", (text) =>
          text
            .split(") ")[1]
            .split(" ")
            .slice(11, 13)
            .reduce((a, b) => a + b * 10, 0),
        ),
      stop: (signal = "SIGTERM") => child.kill(signal) && once(child, "exit"),
    };
  }

  async [Symbol.asyncDispose]() {
    for (const child of this.#children) child.kill("SIGKILL");
    await until(() => this.#children.size === 0);
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}

export const THREE_STEPS = `let n = input.n ?? 0; for (let i = 0; i < 3; i++) n = await chidori.step("next", () => n + 1); return n;`;

/** Takes `add` messages, and answers `count`. It starts afresh every `input.every` messages, if that is set. */
export const COUNTER = agent(`
  let count = input.count ?? 0;
  for (let handled = 0; handled !== Number(input.every); handled++) {
    const message = await chidori.signal(["add", "count"]);
    if (message.name === "add") count++;
    else await chidori.reply(message, count);
  }
  await chidori.continueAsNew({ ...input, count });`);

export const ASKER = agent(`return await chidori.agents.ask(input.name, "count", null, { timeoutMs: 600_000 });`);

/** Sends `count` messages to an agent through the CLI. */
export const flood = (rig, name, count, signal = "add") =>
  rig.cli(["agents", "send", name, signal, "--stdin"], "1\n".repeat(count));
