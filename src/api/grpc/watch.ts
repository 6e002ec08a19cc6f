import { setTimeout as sleep } from "node:timers/promises";

const INTERVAL_MS = 250;

/** Yields what `read` gives now, and whenever that has changed. Its cost does not grow with the rate of changes. */
export async function* watch<T>(read: () => Promise<T>, signal: AbortSignal): AsyncIterable<T> {
  for (let shown = ""; ; await sleep(INTERVAL_MS, undefined, { signal })) {
    const value = await read();
    const text = JSON.stringify(value);
    if (text !== shown) yield value;
    shown = text;
  }
}
