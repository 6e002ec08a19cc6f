import { ChidoriError } from "../errors.ts";

const MAX_WAITING = 16_384;

/** Gives a slot back. Calling it again does nothing. */
export type Release = () => void;

/** No slot came free in time. */
export class Busy extends ChidoriError {
  readonly timeoutMs: number;

  constructor(limit: number, timeoutMs: number) {
    super("OVERLOADED", `The server is busy: all ${limit} session slots are taken.`, "Try again shortly.");
    this.timeoutMs = timeoutMs;
  }
}

/** Limits how many runs execute at once on behalf of requests. Those over the limit wait their turn. */
export class Admission {
  readonly #limit: number;
  readonly #timeoutMs: number;
  readonly #waiting = new Set<() => void>();
  #taken = 0;

  constructor(env: NodeJS.ProcessEnv) {
    this.#limit = wholeNumber(env, "CHIDORI_MAX_CONCURRENT_SESSIONS", 1) ?? 4096;
    this.#timeoutMs = wholeNumber(env, "CHIDORI_ACQUIRE_TIMEOUT_MS", 0) ?? 30_000;
  }

  async acquire(): Promise<Release> {
    if (this.#taken < this.#limit) this.#taken++;
    else await this.#wait();
    let held = true;
    return () => {
      if (held) this.#passOn();
      held = false;
    };
  }

  async withSlot<T>(work: () => Promise<T>): Promise<T> {
    const release = await this.acquire();
    try {
      return await work();
    } finally {
      release();
    }
  }

  #wait(): Promise<void> {
    if (this.#waiting.size >= MAX_WAITING) throw new Busy(this.#limit, this.#timeoutMs);
    return new Promise((resolve, reject) => {
      const admit = () => {
        clearTimeout(timeout);
        resolve();
      };
      const timeout = setTimeout(() => {
        this.#waiting.delete(admit);
        reject(new Busy(this.#limit, this.#timeoutMs));
      }, this.#timeoutMs);
      this.#waiting.add(admit);
    });
  }

  #passOn(): void {
    const [next] = this.#waiting;
    if (!next) return void this.#taken--;
    this.#waiting.delete(next);
    next();
  }
}

function wholeNumber(env: NodeJS.ProcessEnv, name: string, least: number): number | undefined {
  const text = env[name]?.trim();
  if (!text) return undefined;
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new ChidoriError("INVALID", `${name} is "${text}".`, `Set it to a whole number from ${least} to 999999999.`);
}
