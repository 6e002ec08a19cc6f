import { expect, test } from "vitest";
import { Activity } from "../../src/dashboard/activity.ts";
import { timeScale } from "../../src/dashboard/page/parts/time-scale.ts";

const HOUR_MS = 3_600_000;

test("an hour's wait leaves most of the axis to the calls around it", () => {
  const spans = [
    { startMs: 0, endMs: 1000 },
    { startMs: 1000, endMs: HOUR_MS, waits: true },
    { startMs: HOUR_MS, endMs: HOUR_MS + 3000 },
  ];
  const scale = timeScale(spans, 0, HOUR_MS + 3000);
  expect(scale.squeezed).toMatchObject([{ fromMs: 1000, toMs: HOUR_MS }]);
  expect(scale.at(HOUR_MS) - scale.at(1000)).toBeLessThan(0.1);
  expect((1 - scale.at(HOUR_MS)) / scale.at(1000)).toBeCloseTo(3);
  expect(scale.timeAt(scale.at(HOUR_MS + 500))).toBeCloseTo(HOUR_MS + 500);
  expect(timeScale([{ startMs: 5, endMs: 5 }], 5, 5).at(5)).toBe(0);
});

test("activity is counted in its own period, and a replayed reply costs nothing", () => {
  const activity = new Activity();
  const entries = [{ is: "call" }, { is: "settle", usage: { inputTokens: 7, outputTokens: 3, costUsd: 1 } }];
  const commit = (updatedAt, was) =>
    activity.hear({ type: "commit", actor: { status: "running", updatedAt }, was, entries });
  const nowMs = 100 * HOUR_MS;
  commit(nowMs - HOUR_MS / 2, "running");
  commit(nowMs, "running");
  commit(nowMs, undefined);
  const busy = (windowMs) =>
    activity
      .series(windowMs, nowMs)
      .buckets.flatMap(({ calls, usd, tokens }, at) => (calls ? [[at, calls, usd, tokens]] : []));
  expect(busy(HOUR_MS / 12)).toEqual([[59, 2, 1, 10]]);
  expect(busy(HOUR_MS)).toEqual([
    [29, 1, 1, 10],
    [59, 2, 1, 10],
  ]);
});
