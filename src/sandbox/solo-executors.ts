import { ExecutorProcess } from "./executor-process.ts";
import type { Limits } from "./limits.ts";
import type { ExecutorStatus } from "./sandbox.ts";

/** Each is a process that may use a core and a run's whole memory cap. Further suspects wait their turn. */
const MAX_COUNT = 8;
const IDLE_MS = 10_000;

/** Executors that host one suspect each, for as long as it keeps them busy. */
export class SoloExecutors {
  readonly #running = new Map<ExecutorProcess, { name: string; idleTimer?: NodeJS.Timeout }>();
  /** Each is called when there may be room. There is one for each waiting guest. */
  readonly #waiting = new Set<() => void>();
  readonly #limits: Limits;
  #started = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** A new executor, or else `retry` is called later. */
  acquire(retry: () => void): ExecutorProcess | undefined {
    if (this.#running.size >= MAX_COUNT) {
      this.#waiting.add(retry);
      for (const process of this.#running.keys()) if (process.load === 0) void process.stop();
      return undefined;
    }
    const process = new ExecutorProcess(this.#limits);
    this.#running.set(process, { name: `executor-solo-${++this.#started}` });
    void process.exited.then(() => {
      clearTimeout(this.#running.get(process)?.idleTimer);
      this.#running.delete(process);
      const waiting = [...this.#waiting];
      this.#waiting.clear();
      for (const waiter of waiting) waiter();
    });
    return process;
  }

  /** Its guest has nothing to do for now. */
  rest(process: ExecutorProcess): void {
    const state = this.#running.get(process);
    if (!state) return;
    if (this.#waiting.size > 0) void process.stop();
    state.idleTimer ??= setTimeout(() => process.load === 0 && process.stop(), IDLE_MS).unref();
    state.idleTimer.refresh();
  }

  statuses(): ExecutorStatus[] {
    return Array.from(this.#running, ([{ pid, guests }, { name }]) => ({
      name,
      pid,
      status: "running",
      restarts: 0,
      guests,
    }));
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.#running.keys(), (process) => process.stop()));
  }
}
