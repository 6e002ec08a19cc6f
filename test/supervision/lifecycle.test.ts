import { expect, test } from "vitest";
import { nextLife } from "../../supervisor/lifecycle.ts";

test("an event that a state does not allow is a bug, and is not ignored", () => {
  expect(nextLife("failed", "come-back")).toBe("running");
  expect(() => nextLife("failed", "work")).toThrow("A failed process cannot work.");
  expect(() => nextLife("running", "come-back")).toThrow("cannot come-back");
});
