// A thread that acts while the main one is stuck in an isolate. It covers what isolated-vm cannot: a built-in that
// ignores the timeout, memory that is not counted, and the host's death. It tells the host whose turn it was on stderr.
import type { Limits } from "../limits.ts";

/** The cells that the two threads share. */
interface Cells {
  /** Counts the turns, and is 0 while the executor is idle. */
  turn: Int32Array;
  /** The guest whose turn it is, and how long that may take. */
  details: Float64Array;
}

/** Lets a turn's timeout, if it has one, act first: that spares the process. */
const GRACE_MS = 100;
/** For Node itself, and for frames. */
const BASE_RSS_MB = 400;

/** Runs as the worker's whole script, so it can refer to nothing outside itself. */
function watch(): void {
  const POLL_MS = 40;
  const { writeSync } = process.getBuiltinModule("node:fs");
  const { workerData } = process.getBuiltinModule("node:worker_threads");
  const { turn, details, hostPid, maxRssBytes } = workerData as Cells & { hostPid: number; maxRssBytes: number };
  const pause = new Int32Array(new SharedArrayBuffer(4));
  const tell = (notice: string) => writeSync(2, `watchdog ${details[0]} ${notice}\n`);
  const kill = (fault?: string): void => {
    try {
      if (fault) tell(fault);
    } finally {
      process.kill(process.pid, "SIGKILL");
    }
  };
  // Time is counted in polls, so that a machine's sleep is not held against a guest.
  for (let polls = 0; ; ) {
    Atomics.wait(turn, 0, 0);
    const watched = Atomics.load(turn, 0);
    Atomics.wait(pause, 0, 0, POLL_MS);
    polls = Atomics.load(turn, 0) === watched && watched !== 0 ? polls + 1 : 0;
    if (process.ppid !== hostPid) kill();
    if (process.memoryUsage.rss() > maxRssBytes) kill("memory");
    if (polls * POLL_MS > (details[1] as number)) kill("time");
    if (polls === 2) tell("busy");
  }
}

export class Watchdog {
  readonly #cells: Cells = {
    turn: new Int32Array(new SharedArrayBuffer(4)),
    details: new Float64Array(new SharedArrayBuffer(16)),
  };
  readonly #hostPid = process.ppid;
  #turns = 0;

  start({ heapMb }: Limits): void {
    const maxRssBytes = heapMb > 0 ? (BASE_RSS_MB + 2 * heapMb) * 2 ** 20 : Number.POSITIVE_INFINITY;
    const { Worker } = process.getBuiltinModule("node:worker_threads");
    const workerData = { ...this.#cells, hostPid: this.#hostPid, maxRssBytes };
    new Worker(`(${watch})()`, { eval: true, workerData, stdout: true, stderr: true }).unref();
  }

  /** A turn begins. `timeoutMs` is 0 if it has no limit. */
  time(guest: number, timeoutMs: number): void {
    const { turn, details } = this.#cells;
    details[0] = guest;
    details[1] = timeoutMs > 0 ? timeoutMs + GRACE_MS : Number.POSITIVE_INFINITY;
    this.#turns = (this.#turns % 2 ** 30) + 1;
    if (Atomics.exchange(turn, 0, this.#turns) === 0) Atomics.notify(turn, 0);
  }

  rest(): void {
    Atomics.store(this.#cells.turn, 0, 0);
  }
}
