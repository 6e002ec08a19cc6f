import type { Counts } from "./event-id.ts";

/** In characters: what one session keeps, what all together keep, and what each keeps whatever the others do. */
const SESSION_LIMIT = 4 * 2 ** 20;
const SHARED_LIMIT = 64 * 2 ** 20;
const SESSION_MINIMUM = 16 * 2 ** 10;

export interface Frame {
  text: string;
  /** For a `call`: whose record it is, and which of that actor's, from 1. */
  record?: { ordinal: number; nth: number };
}

/** The size of all of a server's backlogs. */
export interface BacklogTotal {
  characters: number;
}

/** A session's latest frames. The records among those that it lets go are still in the journals. */
export class Backlog {
  /** The index of the oldest frame kept, and of the next to come. */
  first = 0;
  next = 0;
  /** The records that came before `first`. */
  readonly dropped: Counts;
  readonly #frames = new Map<number, Frame>();
  readonly #total: BacklogTotal;
  #characters = 0;

  constructor(total: BacklogTotal, before: Counts) {
    this.#total = total;
    this.dropped = [...before];
  }

  at(index: number): Frame | undefined {
    return this.#frames.get(index);
  }

  /** Makes room first, so the newest frame is kept whatever its size. */
  push(frame: Frame): void {
    while (this.#characters > (this.#total.characters > SHARED_LIMIT ? SESSION_MINIMUM : SESSION_LIMIT)) this.#drop();
    this.#frames.set(this.next++, frame);
    this.#grow(frame.text.length);
  }

  /** Takes it out of the total. Clients that are still reading it may finish. */
  retire(): void {
    this.#grow(-this.#characters);
  }

  get crowded(): boolean {
    return this.#total.characters > SHARED_LIMIT / 2;
  }

  #drop(): void {
    const { text = "", record } = this.#frames.get(this.first) ?? {};
    this.#frames.delete(this.first++);
    if (record) this.dropped[record.ordinal] = record.nth;
    this.#grow(-text.length);
  }

  #grow(characters: number): void {
    this.#characters += characters;
    this.#total.characters += characters;
  }
}
