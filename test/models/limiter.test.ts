import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { systemClock } from "../../src/clock.ts";
import { Limiter } from "../../src/effects/models/limiter.ts";

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

function limited(perMinute) {
  const limiter = new Limiter({ ...systemClock, now: () => Date.now() }, perMinute);
  const sent = [];
  const request = (name, signal = new AbortController().signal) =>
    limiter.admit(signal).then(() => sent.push(`${name}@${Date.now() / 1000}`));
  return { limiter, sent, request };
}

test("no minute holds more requests than the cap, and they go in order", async () => {
  const { sent, request } = limited(2);
  request("a");
  await vi.advanceTimersByTimeAsync(10_000);
  for (const name of "bcde") request(name);
  await vi.runAllTimersAsync();
  expect(sent).toEqual(["a@0", "b@10", "c@60", "d@70", "e@120"]);
});

test("a pause holds back requests that already wait, and a shorter one does not cut it short", async () => {
  const { limiter, sent, request } = limited(undefined);
  limiter.pause(1000);
  request("a");
  limiter.pause(5000);
  limiter.pause(2000);
  request("b");
  await vi.runAllTimersAsync();
  expect(sent).toEqual(["a@5", "b@5"]);
});

test("an aborted request uses no slot and leaves no timer to hold the process", async () => {
  const { sent, request } = limited(1);
  const controller = new AbortController();
  await request("a");
  const aborted = request("b", controller.signal);
  controller.abort(new Error("cancelled"));
  await expect(aborted).rejects.toThrow("cancelled");
  expect(vi.getTimerCount()).toBe(0);
  request("c");
  await vi.runAllTimersAsync();
  expect(sent).toEqual(["a@0", "c@60"]);
});
