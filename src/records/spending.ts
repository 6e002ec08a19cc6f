import type { ActorRecord, Totals } from "../protocol/actor.ts";

export function sumTotals(all: Iterable<Totals>): Totals {
  const sum: Totals = {
    inputTokens: 0,
    outputTokens: 0,
    cacheCreationTokens: 0,
    cacheReadTokens: 0,
    costUsd: 0,
    calls: 0,
    unpricedCalls: 0,
  };
  const keys = Object.keys(sum) as (keyof Totals)[];
  for (const totals of all) for (const key of keys) sum[key] += totals[key];
  return sum;
}

/** What these actors have spent on all models, abandoned calls and earlier lives included. */
export const spendingOf = (actors: readonly ActorRecord[]): Totals =>
  sumTotals(actors.flatMap(({ usage = {} }) => Object.values(usage)));
