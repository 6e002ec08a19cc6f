import type { Divergence } from "../../protocol/activation.ts";
import type { Call, Return } from "../../protocol/journal.ts";
import { parse, sameJson, stringify } from "./values.ts";

const SHOWN_ARGS_CHARS = 300;

const show = (fn: string, args: string): string =>
  `${fn}(${args.length > SHOWN_ARGS_CHARS ? `${args.slice(0, SHOWN_ARGS_CHARS)}…` : args})`;

/** The recorded calls and returns that the program has yet to repeat. */
export class Recording {
  /** By `seq`. A long journal is found in an array much faster than in a map. */
  readonly #calls: (Call | undefined)[] = [];
  readonly #returns = new Map<number, Return>();

  constructor(entries: readonly (Call | Return)[]) {
    this.#calls.length = entries.length + 1;
    this.#calls.fill(undefined);
    for (const entry of entries) {
      if (entry.is === "call") this.#calls[entry.seq] = entry;
      else this.#returns.set(entry.seq, entry);
    }
  }

  awaitsCall(seq: number): boolean {
    return this.#calls[seq] !== undefined;
  }

  takeCall(seq: number): Call | undefined {
    const call = this.#calls[seq];
    if (call) this.#calls[seq] = undefined;
    return call;
  }

  takeReturn(seq: number): Return | undefined {
    const returned = this.#returns.get(seq);
    if (returned) this.#returns.delete(seq);
    return returned;
  }

  /** The first thing recorded that the program has not done. If it failed instead, `error` is the likely reason. */
  firstMissing(error: string | undefined): Divergence | undefined {
    const first = this.#calls.find((call) => call) ?? this.#returns.values().next().value;
    if (!first) return undefined;
    const fault =
      first.is === "call"
        ? `the journal has ${show(first.fn, stringify(first.args))}, which the program did not ask for`
        : "the journal has a result for this call, which the program did not finish";
    const message = `Replay divergence at seq ${first.seq}: ${fault}${error ? `. It failed with ${error}` : ""}`;
    return { kind: "missing_call", seq: first.seq, message };
  }
}

/** How a call differs from its record, if it does. `args` is JSON text. */
export function mismatch(recorded: Call, fn: string, args: string, loose?: readonly string[]): Divergence | undefined {
  const recordedArgs = stringify(recorded.args);
  if (recorded.fn === fn && (recordedArgs === args || sameJson(recorded.args, parse(args), loose))) return undefined;
  const fault = `the program asked for ${show(fn, args)}, but the journal has ${show(recorded.fn, recordedArgs)}`;
  return {
    kind: "changed_call",
    seq: recorded.seq,
    got: { fn, args: parse(args) },
    message: `Replay divergence at seq ${recorded.seq}: ${fault}`,
  };
}
