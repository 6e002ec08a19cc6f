import type { Totals } from "../../src/protocol/actor.ts";

/** A model with no known price is never shown as free. */
export function costText({ costUsd, calls, unpricedCalls }: Totals): string {
  const priced = `$${costUsd.toFixed(costUsd > 0 && costUsd < 0.01 ? 6 : 4)}`;
  if (unpricedCalls === 0) return priced;
  return unpricedCalls === calls ? "unknown" : `${priced} + unknown (${unpricedCalls} unpriced)`;
}

export const tokensText = ({ inputTokens, outputTokens }: Pick<Totals, "inputTokens" | "outputTokens">): string =>
  `${inputTokens} in / ${outputTokens} out`;

/** The closing lines of `trace` and `stats`. */
export function totalsLines(totals: Totals, durationMs: number): string[] {
  const { calls, cacheCreationTokens: written, cacheReadTokens: read } = totals;
  return [
    ...(calls > 0 ? [`Tokens: ${tokensText(totals)}`] : []),
    ...(written + read > 0 ? [`Cache: ${read} read / ${written} written`] : []),
    ...(calls > 0 ? [`Est cost: ${costText(totals)}`] : []),
    `Duration: ${durationMs} ms`,
  ];
}
