import type { Activation } from "../../protocol/activation.ts";
import type { Event, Print } from "../../protocol/journal.ts";
import { Recording } from "./recording.ts";
import { stringify } from "./values.ts";

/** Console output past this, in one activation, is dropped. */
const MAX_PRINT_CHARS = 16 * 2 ** 20;
const MAX_LINE_CHARS = 2 ** 20;

/** One activation: the events still to be shown, and its report so far. Values are JSON text, encoded only once. */
export class Batch {
  readonly recording: Recording | undefined;
  /** By `seq`, for the calls that are still unsettled. */
  readonly payloads = new Map<number, string>();
  readonly aborts = new Set<number>();
  readonly #events: Event[];
  readonly #replayed: number;
  readonly #entries: string[] = [];
  #shown = 0;
  #printedChars = 0;
  #settledSeqs: Set<number> | undefined;

  constructor({ events, recorded, replayed = 0 }: Activation) {
    this.#events = events;
    this.#replayed = replayed;
    this.recording = recorded?.length ? new Recording(recorded) : undefined;
  }

  get upcoming(): Event | undefined {
    return this.#events[this.#shown];
  }

  /** The current turn has been run before. */
  get replaying(): boolean {
    return this.#shown <= this.#replayed;
  }

  advance(): void {
    this.#shown++;
  }

  settles(seq: number): boolean {
    if (!this.upcoming) return false;
    this.#settledSeqs ??= new Set(this.#events.map((event) => (event.is === "settle" ? event.seq : 0)));
    return this.#settledSeqs.has(seq);
  }

  /** `fields` is the rest of the entry, starting with a comma. */
  add(is: "call" | "return" | "print", at: number, fields: string): void {
    this.#entries.push(`{"is":"${is}","at":${at}${fields}}`);
  }

  print(at: number, level: Print["level"], text: string): void {
    if (this.#printedChars > MAX_PRINT_CHARS) return;
    const line = text.length > MAX_LINE_CHARS ? `${text.slice(0, MAX_LINE_CHARS)}… (cut short)` : text;
    const fields = `,"level":${stringify(level)},"text":${stringify(line)}`;
    this.#printedChars += fields.length;
    const tooMuch = ',"level":"warn","text":"Too much console output at once: the rest is dropped."';
    this.add("print", at, this.#printedChars > MAX_PRINT_CHARS ? tooMuch : fields);
  }

  /** The `Report` as JSON, with `fields` added. */
  report(fields: string): string {
    let text = `{"entries":[${this.#entries.join(",")}]`;
    if (this.payloads.size > 0) {
      text += `,"payloads":{${Array.from(this.payloads, ([seq, payload]) => `"${seq}":${payload}`).join(",")}}`;
    }
    if (this.aborts.size > 0) text += `,"aborts":[${[...this.aborts].join(",")}]`;
    return `${text}${fields}}`;
  }
}
