// Lines that a person types or pipes in.
import { openSync, writeSync } from "node:fs";
import { unlessAborted } from "./abort.ts";

export class LineReader {
  readonly #open: () => NodeJS.ReadableStream;
  #lines: AsyncIterator<string> | undefined;
  #next: Promise<IteratorResult<string>> | undefined;

  /** `open` is not called until a line is wanted, so a run that asks nothing leaves its input alone. */
  constructor(open: () => NodeJS.ReadableStream) {
    this.#open = open;
  }

  /** The next line, or undefined at the end of input. If `signal` aborts first, the line is kept for the next caller. */
  async read(signal: AbortSignal): Promise<string | undefined> {
    const { createInterface } = process.getBuiltinModule("node:readline");
    this.#lines ??= createInterface({ input: this.#open(), crlfDelay: Infinity })[Symbol.asyncIterator]();
    this.#next ??= this.#lines.next();
    const line = await unlessAborted(this.#next, signal);
    if (!line) return undefined;
    this.#next = undefined;
    return line.done ? undefined : line.value.replace(/^\uFEFF/, "");
  }
}

export const stdinLines = new LineReader(() => process.stdin);

export interface Terminal {
  write(text: string): void;
  lines: LineReader;
}

let terminal: Terminal | null | undefined;

/** The terminal that this process was started from, even if its input is piped. Null if it has none. */
export function controllingTerminal(): Terminal | null {
  if (terminal !== undefined) return terminal;
  try {
    const output = openSync("/dev/tty", "w");
    const { isatty, ReadStream } = process.getBuiltinModule("node:tty");
    // Two readers of one terminal would take each other's lines.
    const lines = isatty(0) ? stdinLines : new LineReader(() => new ReadStream(openSync("/dev/tty", "r")));
    terminal = { write: (text) => writeSync(output, text), lines };
  } catch {
    terminal = null;
  }
  return terminal;
}

/** A program's text keeps its lines, but cannot move the cursor or redraw a question. */
export const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, "");
