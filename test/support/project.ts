// A throwaway project directory, and the real binaries run inside it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";

export const REPO = join(import.meta.dirname, "../..");

/** An agent file whose handler is `body`, with `input` and `chidori` in scope. */
export const agent = (body, head = "") =>
  `import { chidori, run } from "chidori:agent";\n${head}\nrun(async (input) => {\n${body}\n});\n`;

/** Makes a directory holding `files`. It and every process started in it are gone when the test ends. */
export function project(files = {}, baseEnv = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "chidori-")));
  const running = new Set();
  onTestFinished(async () => {
    await Promise.all([...running].map((started) => started.kill()));
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  });

  /** Starts a binary in its own session, so that it has no terminal. Unless `stdin` is "open", its input ends. */
  function start(binary, args, { env = {}, stdin = "", cwd = dir, bin = join(REPO, "bin") } = {}) {
    const child = spawn(process.execPath, [join(bin, `${binary}.js`), ...args], {
      cwd,
      detached: true,
      env: { PATH: process.env.PATH, HOME: dir, ...baseEnv, ...env },
    });
    child.stdin.on("error", () => {});
    if (stdin !== "open") child.stdin.end(stdin);
    const started = {
      child,
      stdout: "",
      stderr: "",
      done: once(child, "close").then(([code]) => {
        running.delete(started);
        const { stdout, stderr } = started;
        return { code, stdout, stderr, runId: /Run id: (\S+)/.exec(stderr)?.[1] };
      }),
      kill(signal = "SIGKILL") {
        child.kill(signal);
        return started.done;
      },
    };
    child.stdout.setEncoding("utf8").on("data", (text) => (started.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (started.stderr += text));
    running.add(started);
    return started;
  }

  const self = {
    dir,
    start,
    path: (...parts) => join(dir, ...parts),
    read: (path) => readFileSync(join(dir, path), "utf8"),
    write(path, content) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), content);
    },
    /** Lets agents here import the repository's own packages. */
    linkPackages: () => symlinkSync(join(REPO, "node_modules"), join(dir, "node_modules")),
    /** Runs `chidori` to its end: `{ code, stdout, stderr, runId }`. */
    cli: (args, options?) => start("chidori", args, options).done,
    /** Runs `chidori`, expects success, and parses what it printed. */
    async json(args, options?) {
      const { code, stdout, stderr } = await self.cli(args, options);
      expect(code, stderr).toBe(0);
      return JSON.parse(stdout);
    },
    /** Starts `chidorid` on a free port and waits until it takes work. `url` is its HTTP address. */
    async daemon(args = [], options?) {
      const started = start("chidorid", ["--http", "127.0.0.1:0", ...args], options);
      const url = () => /Listening on (https?:\/\/[^\s"]+)/.exec(started.stdout)?.[1];
      await expect.poll(() => url() ?? started.child.exitCode).not.toBeNull();
      expect(url(), started.stderr).toBeDefined();
      return Object.assign(started, { url: url() });
    },
  };
  for (const [path, content] of Object.entries(files)) self.write(path, content);
  return self;
}
