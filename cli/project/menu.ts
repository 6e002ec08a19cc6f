import { ChidoriError } from "../../src/errors.ts";
import { stdinLines } from "../runs/lines.ts";
import { oneLine, say } from "../support/output.ts";

/** Asks for one of `items` by number or name. `otherwise` tells how to do without the menu. */
export async function choose<T extends { name: string; summary: string }>(
  question: string,
  items: T[],
  otherwise: string,
): Promise<T> {
  const width = Math.max(...items.map(({ name }) => name.length));
  for (const [index, { name, summary }] of items.entries()) {
    say(`${String(index + 1).padStart(3)}. ${name.padEnd(width)}  ${summary}`);
  }
  process.stderr.write(`${question} `);
  const { signal: never } = new AbortController();
  for (let line = await stdinLines.read(never); line !== undefined; line = await stdinLines.read(never)) {
    const answer = line.trim();
    const chosen = items.find(({ name }, index) => answer === name || answer === String(index + 1));
    if (chosen) return chosen;
    process.stderr.write(`"${oneLine(answer, 40)}" is not on the list. ${question} `);
  }
  say("");
  throw new ChidoriError("INVALID", "Nothing was chosen.", otherwise);
}
