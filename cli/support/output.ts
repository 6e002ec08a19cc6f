// Results go to stdout, and everything else to stderr.

import { styleText } from "node:util";

export type Style = Parameters<typeof styleText>[0];

/** Colours `text` if `stream` is a terminal that wants colour. */
export const paint = (style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string =>
  styleText(style, text, { stream });

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export const printJson = (value: unknown): void => print(JSON.stringify(value ?? null, null, 2));

/** Progress, a hint or a question. */
export function say(text: string): void {
  process.stderr.write(`${text}\n`);
}

export const warn = (text: string): void => say(`${paint("yellow", "Warning:", process.stderr)} ${text}`);

export const printError = (text: string): void => say(`${paint("red", "Error:", process.stderr)} ${text}`);

/** Resolves once all output has left the process. Exiting sooner cuts off what a pipe has not yet taken. */
export async function flushOutput(): Promise<void> {
  const behind = [process.stdout, process.stderr].filter((stream) => stream.writableLength > 0);
  await Promise.all(behind.map((stream) => new Promise((resolve) => stream.write("", resolve))));
}

/** Someone else's text on one line of at most `width` characters, with nothing that a terminal would act on. */
export function oneLine(text: string, width = Number.POSITIVE_INFINITY): string {
  const flat = text.replace(/\p{Cc}+/gu, " ");
  return flat.length > width ? `${flat.slice(0, width - 1).toWellFormed()}…` : flat;
}
