// An actor's journal is an append-only list of entries. Events (begin, settle, tick) are what the program was
// shown, in order: each is one turn, after which the program runs until it is idle. Replay shows the same events
// again and answers for the calls. Every `at` is milliseconds since 1970 and never decreases from event to event.
import type { Json } from "./json.ts";

export const JOURNAL_VERSION = 1;

/** How a call ended: with `error` if it failed, else with `value`. */
export interface Outcome {
  value?: Json;
  error?: string;
}

export interface Usage {
  model: string;
  inputTokens: number;
  outputTokens: number;
  cacheCreationTokens?: number;
  cacheReadTokens?: number;
  /** Absent when the model has no known price. */
  costUsd?: number;
}

/** What the host learnt from performing a call. */
export interface Result extends Outcome {
  usage?: Usage;
  /** A value that reports an outage (429 or 5xx). Like an error, it is asked for again by a `resume` restart. */
  transient?: true;
}

/** The virtual filesystem as it passes between actors: base64 by absolute path, null for a directory. */
export type Files = Record<string, string | null>;

export interface Begin {
  is: "begin";
  at: number;
  /** Seeds `Math.random`: 32 hex digits. */
  seed: string;
  input: Json;
  files?: Files;
  /** After `continueAsNew`: the input that a clean restart goes back to. */
  original?: Json;
  /** How many times this actor's journal was wound back or started afresh. Part of every idempotency key. */
  generation: number;
}

export interface Settle extends Result {
  is: "settle";
  at: number;
  seq: number;
  /** The mailbox position of the message that this took, so that a rewind can put it back. */
  mail?: number;
}

/** Fires the program's earliest timer, if one is due. */
export interface Tick {
  is: "tick";
  at: number;
}

export interface Call {
  is: "call";
  /** The program's clock when it made the call. */
  at: number;
  /** Counts this journal's calls from 1. */
  seq: number;
  /** The enclosing call, for one made inside `callAgent` or a tool file. */
  parent?: number;
  fn: string;
  args: Json;
  /** Set on a call that never leaves the isolate (`step`, `log`, `mark`, `crypto.random`, `compensation`). */
  outcome?: Outcome;
  /** A local call that ended a long turn: its promise waits for a `Settle`, which carries no value. */
  yields?: true;
  /** Its `Settle` only lets its body start, unless that is an error. Its outcome is a `Return`. */
  encloses?: true;
}

/** The outcome of an enclosing call, whose `Settle` only let its body start. */
export interface Return extends Outcome {
  is: "return";
  at: number;
  seq: number;
}

export interface Print {
  is: "print";
  at: number;
  level: "log" | "info" | "debug" | "warn" | "error" | "trace";
  text: string;
}

/** The handler returned, threw, or asked to continue as new with `next` as its input. */
export interface End extends Outcome {
  is: "end";
  at: number;
  next?: { input: Json };
  /** The input was refused by `inputSchema`. */
  invalidInput?: true;
  /** The code no longer matches the journal, which no restart can mend. */
  diverged?: true;
}

/** A lifecycle event, in words. Replay ignores it. */
export interface Note {
  is: "note";
  at: number;
  text: string;
}

/**
 * Abandons all but the first `keep` entries that still stand, and among those the calls in `redo`. The program makes
 * these again when it is replayed, so a journal's calls are not always in the order of their `seq`.
 */
export interface Rewind {
  is: "rewind";
  at: number;
  keep: number;
  redo: number[];
}

export type Event = Begin | Settle | Tick;
export type Entry = Event | Call | Return | Print | End | Note | Rewind;

export const isEvent = (entry: Entry): entry is Event =>
  entry.is === "settle" || entry.is === "tick" || entry.is === "begin";

/** Applies a journal's rewinds. `standing` is what replay sees; each list in `abandoned` is what one rewind cut. */
export function applyRewinds(entries: readonly Entry[]): { standing: Entry[]; abandoned: Entry[][] } {
  let standing: Entry[] = [];
  const abandoned: Entry[][] = [];
  for (const entry of entries) {
    if (entry.is !== "rewind") {
      standing.push(entry);
      continue;
    }
    const cut = standing.splice(entry.keep);
    const redo = new Set(entry.redo);
    const redone = (kept: Entry): boolean => kept.is === "call" && redo.has(kept.seq);
    abandoned.push(redo.size > 0 ? [...standing.filter(redone), ...cut] : cut);
    if (redo.size > 0) standing = standing.filter((kept) => !redone(kept));
  }
  return { standing, abandoned };
}
