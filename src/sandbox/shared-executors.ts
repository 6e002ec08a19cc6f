import { ExecutorProcess } from "./executor-process.ts";
import type { Limits } from "./limits.ts";
import type { ExecutorStatus } from "./sandbox.ts";

/** Another executor is started when each running one has this many activations. */
const CROWDED = 16;

interface Slot {
  process: ExecutorProcess;
  restarts: number;
}

/** The executors that guests share. One that dies is replaced at once, or if it never started, when next needed. */
export class SharedExecutors {
  readonly #slots: Slot[] = [];
  readonly #limits: Limits;
  readonly #maxCount: number;
  #closed = false;

  constructor(limits: Limits, maxCount: number) {
    this.#limits = limits;
    this.#maxCount = maxCount;
    this.#add();
  }

  /** Where a new guest should live. */
  choose(): ExecutorProcess {
    const best = this.#slots.reduce((a, b) => (cost(b.process) < cost(a.process) ? b : a));
    if (best.process.dead) this.#restart(best);
    const starting = this.#slots.some(({ process }) => !process.ready && !process.dead);
    if (best.process.load >= CROWDED && this.#slots.length < this.#maxCount && !starting) this.#add();
    return best.process;
  }

  statuses(): ExecutorStatus[] {
    return this.#slots.map(({ process, restarts }, index) => ({
      name: `executor-${index + 1}`,
      pid: process.pid,
      status: process.dead || (restarts > 0 && !process.ready) ? "restarting" : "running",
      restarts,
      guests: process.guests,
    }));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#slots.map(({ process }) => process.stop()));
  }

  #add(): void {
    const slot = { process: new ExecutorProcess(this.#limits), restarts: 0 };
    this.#slots.push(slot);
    this.#watch(slot);
  }

  #restart(slot: Slot): void {
    slot.process = new ExecutorProcess(this.#limits);
    slot.restarts++;
    this.#watch(slot);
  }

  #watch(slot: Slot): void {
    const { process } = slot;
    void process.exited.then(() => {
      if (!this.#closed && process.ready && slot.process === process) this.#restart(slot);
    });
  }
}

function cost(process: ExecutorProcess): number {
  if (process.dead) return Number.POSITIVE_INFINITY;
  return process.load + (process.ready ? 0 : CROWDED);
}
