import { expect, test } from "vitest";
import { simulate } from "./simulation.ts";

const SEEDS = 300;

test("the delivery promises hold through random faults", { timeout: 300_000 }, async () => {
  const reached = new Set();
  for (let seed = 1; seed <= SEEDS; seed++) for (const what in (await simulate(seed)).tally) reached.add(what);
  expect([...reached]).toEqual(
    expect.arrayContaining([
      ...["crash before a commit", "crash before the sync", "crash after the sync", "failed write", "full disk"],
      ...["repeated delivery", "second process", "effect repeated under its key", "outcome unknown", "mailbox full"],
      ...["dead letter", "continueAsNew", "restarted (clean)", "restarted (resume)"],
      ...["input question", "approval question", "budget question"],
    ]),
  );
});

test("they hold through a crash at each commit boundary in turn", { timeout: 300_000 }, async () => {
  const { boundaries } = await simulate(1, { crashAt: 0 });
  expect(boundaries).toBeGreaterThan(50);
  for (let crashAt = 1; crashAt <= boundaries; crashAt++) await simulate(1, { crashAt });
});

test("a seed tells the same story each time", async () => {
  const storyOf = async (seed) => {
    const lines = [];
    await simulate(seed, { log: (line) => lines.push(line) });
    return lines;
  };
  for (const seed of [1, 2, 3, 4, 5]) expect(await storyOf(seed)).toEqual(await storyOf(seed));
  expect(await storyOf(1)).not.toEqual(await storyOf(2));
});
