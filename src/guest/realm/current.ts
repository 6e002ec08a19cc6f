// Built-ins are shared by runs, and act for the one whose turn it is.
import type { Run } from "../kernel/run.ts";

/** Undefined while code that belongs to no run is evaluated. */
export let current: Run | undefined;

const EMPTY = /(?:)/;

/** `RegExp.$1` and its kin show the realm's last match, whoever made it. */
export function forgetLastMatch(): void {
  EMPTY.test("");
}

export function enter(run: Run | undefined): void {
  current = run;
  forgetLastMatch();
}

export function currentRun(): Run {
  if (!current) throw new Error("No run is executing");
  return current;
}

/** Does work whose result all runs share, so that it can neither see nor disturb the run that happened to need it. */
export function outsideRun<T>(work: () => T): T {
  const run = current;
  current = undefined;
  try {
    return work();
  } finally {
    current = run;
  }
}
