import { messageOfThrown } from "../kernel/thrown.ts";
import type { ChidoriUtil, ParallelOptions, RetryOptions, TryCallResult } from "../types/basics.ts";

async function parallel(tasks: readonly unknown[], options?: ParallelOptions): Promise<unknown[]> {
  if (!Array.isArray(tasks)) throw new TypeError("chidori.util.parallel takes an array of tasks");
  const results = new Array<unknown>(tasks.length).fill(undefined);
  const waiting = [...tasks].entries();
  let failed = false;
  const work = async (): Promise<void> => {
    for (const [index, task] of waiting) {
      if (failed) return;
      try {
        results[index] = await (typeof task === "function" ? task() : task);
      } catch (error) {
        failed = true;
        throw error;
      }
    }
  };
  const concurrency = Math.max(1, Math.floor(options?.concurrency ?? tasks.length) || 1);
  await Promise.all(Array.from({ length: Math.min(concurrency, tasks.length) }, work));
  return results;
}

async function retry<T>(fn: () => T | Promise<T>, options?: RetryOptions): Promise<T> {
  if (typeof fn !== "function") throw new TypeError("chidori.util.retry takes a function");
  const { attempts = 3, delayMs = 0, backoff = "fixed" } = options ?? {};
  for (let attempt = 1; ; attempt++) {
    try {
      return await fn();
    } catch (error) {
      if (!(attempt + 1 <= attempts)) throw error;
    }
    const waitMs = backoff === "exponential" ? delayMs * 2 ** (attempt - 1) : delayMs;
    if (waitMs > 0) await new Promise((resolve) => setTimeout(resolve, waitMs));
  }
}

async function tryCall<T>(fn: () => T | Promise<T>): Promise<TryCallResult<T>> {
  try {
    return { ok: true, value: await fn() };
  } catch (error) {
    return { ok: false, error: messageOfThrown(error) };
  }
}

export const createUtil = (): ChidoriUtil => ({ parallel: parallel as ChidoriUtil["parallel"], retry, tryCall });
