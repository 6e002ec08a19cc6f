// Templates are programs from the guest, and one filter can take gigabytes. So they run in a process of their own,
// with no environment and capped memory, which is started again after a template has brought it down.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { packagePath } from "../../paths.ts";
import type { Job, Rendering } from "./jinja.ts";

const DEADLINE_MS = 3000;
const MEMORY_MB = 256;
const WASM_PAGES_PER_MB = 16;

/** By the exit code of `renderer-main.ts`. */
const FAILURES: Record<number, string> = {
  2: `it took more than ${DEADLINE_MS / 1000} s`,
  3: `it needs more than ${MEMORY_MB} MiB of memory, or nests too deeply`,
};

export class Renderer {
  #child: ChildProcess | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #closed = false;

  /** Jobs take turns, so that a death is always the fault of the job at hand. */
  render(job: Job, signal: AbortSignal): Promise<Rendering> {
    const rendering = this.#turn.then(() => this.#perform(job, signal));
    this.#turn = rendering.catch(() => {});
    return rendering;
  }

  close(): void {
    this.#closed = true;
    this.#child?.kill("SIGKILL");
  }

  async #perform(job: Job, signal: AbortSignal): Promise<Rendering> {
    signal.throwIfAborted();
    if (this.#closed) throw new Error("Failed to render template: the process is shutting down");
    if (!this.#child?.connected) this.#child = start();
    const child = this.#child;
    const finished = new AbortController();
    try {
      const answer = once(child, "message", finished).then(([rendering]) => rendering as Rendering);
      const death = once(child, "exit", finished).then(([code, killedBy]) => {
        this.#child = undefined;
        return {
          error: `Failed to render template: ${FAILURES[code] ?? `its renderer ended with ${killedBy ?? code}`}`,
        };
      });
      child.send(job);
      return await Promise.race([answer, death]);
    } finally {
      finished.abort();
    }
  }
}

const start = (): ChildProcess =>
  fork(packagePath("dist", "template-renderer.cjs"), [String(DEADLINE_MS)], {
    env: {},
    execArgv: [`--wasm-max-mem-pages=${MEMORY_MB * WASM_PAGES_PER_MB}`, `--max-old-space-size=${MEMORY_MB}`],
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    // Ctrl-C at a terminal must not fail a rendering that the parent is still waiting for.
    detached: true,
  }).on("error", () => {});
