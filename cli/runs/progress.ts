// What is shown of a run while it goes.
import type { RunEvent } from "../../src/actor/events.ts";
import type { RunImage } from "../../src/protocol/actor.ts";
import { runSeq } from "../../src/protocol/actor.ts";
import { isObject } from "../../src/protocol/json.ts";
import type { CallRecord } from "../../src/records/record.ts";
import { RunRecorder } from "../../src/records/recorder.ts";
import { oneLine, paint, print, say, warn } from "../support/output.ts";
import { printable } from "./lines.ts";

export interface ProgressFlags {
  stream?: boolean;
  verbose?: boolean;
}

export const printEvent = (event: object): void => print(JSON.stringify(event));

export class Progress {
  readonly #flags: ProgressFlags;
  readonly #recorder: RunRecorder;
  readonly #quiet = process.env.CHIDORI_QUIET === "1";
  /** How many calls have finished here. */
  live = 0;

  /** `image` is the run as it stood. */
  constructor(flags: ProgressFlags, { image }: { image?: RunImage } = {}) {
    this.#flags = flags;
    this.#recorder = new RunRecorder(image);
  }

  readonly show = (event: RunEvent): void => {
    if (event.type === "warning") warn(event.text);
    else if (event.type === "commit") this.#showCommit(event);
    else if (this.#flags.stream) printEvent(event.event);
  };

  #showCommit({ actor, position, entries }: RunEvent & { type: "commit" }): void {
    // What a journal begins with was done before: by the run that this one was forked from, or in a former life.
    if (position === 0) return void this.#recorder.add({ actor, position, entries });
    for (const [index, entry] of entries.entries()) {
      const [record] = this.#recorder.add({ actor, position: position + index, entries: [entry] });
      if (entry.is === "print") say(printable(entry.text));
      if (entry.is === "call" && entry.fn === "prompt" && !this.#quiet) {
        note(`prompt #${runSeq(actor, entry.seq)} started${isObject(entry.args) ? ` (${entry.args.model})` : ""}`);
      }
      if (record) this.#showRecord(record);
    }
  }

  #showRecord(record: CallRecord): void {
    const { seq, function: fn, args, duration_ms, token_usage: tokens, error } = record;
    const failure = error === undefined ? "" : `: ${error}`;
    this.live++;
    if (this.#flags.stream) printEvent({ type: "call", record });
    if (fn === "prompt" && !this.#quiet) {
      const usage = tokens ? `, ${tokens.input_tokens} in / ${tokens.output_tokens} out` : "";
      note(`prompt #${seq} ${failure ? "failed" : "finished"} (${duration_ms} ms${usage})${failure}`);
    } else if (this.#flags.verbose) {
      note(
        `${fn} #${seq} ${oneLine(JSON.stringify(args), fn === "log" ? undefined : 160)} (${duration_ms} ms)${failure}`,
      );
    }
  }
}

const note = (text: string): void => say(paint("dim", oneLine(text), process.stderr));
