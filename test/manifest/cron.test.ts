import { expect, test } from "vitest";
import { nextTickMs } from "../../src/manifest/cron.ts";

const FRIDAY_NOON = Date.parse("2030-03-29T12:00:00Z");

test.each([
  ["0 9 * * 0", "2030-03-31T09:00:00.000Z"],
  ["0 9 * * 7", "2030-03-31T09:00:00.000Z"],
  ["0 12 * * *", "2030-03-30T12:00:00.000Z"],
  ["15 * * * * *", "2030-03-29T12:00:15.000Z"],
  ["0/20 * * * *", "2030-03-29T12:20:00.000Z"],
])("after a Friday noon, %s next fires at %s", (schedule, expected) => {
  expect(new Date(nextTickMs(schedule, FRIDAY_NOON)).toISOString()).toBe(expected);
});
