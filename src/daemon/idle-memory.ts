import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const QUIET_FOR_MS = 2000;
const WORTH_RELEASING_BYTES = 32 * 2 ** 20;

/**
 * V8 grows its heap for a burst, by over 100 MB, and keeps that for as long as nothing allocates. This gives it back
 * once the daemon has been quiet for a moment. Returns the function to call whenever it is not.
 */
export function releaseMemoryWhenIdle(): () => void {
  let restingBytes = getHeapStatistics().total_physical_size;
  const timer = setTimeout(() => {
    if (getHeapStatistics().total_physical_size - restingBytes < WORTH_RELEASING_BYTES) return;
    setFlagsFromString("--expose-gc");
    runInNewContext("gc")({ type: "major", execution: "sync", flavor: "last-resort" });
    restingBytes = getHeapStatistics().total_physical_size;
  }, QUIET_FOR_MS).unref();
  return () => void timer.refresh();
}
