import { hashOf } from "../hash.ts";

const LONGEST_PART = 200;
const PLAIN = new RegExp(`^[\\w./:-]{0,${LONGEST_PART}}$`);

/** The start of `keyPart` for every text that starts with `prefix`. */
export const keyPrefix = (prefix: string): string =>
  JSON.stringify(prefix)
    .slice(1, -1)
    .slice(0, LONGEST_PART)
    .replace(/[\ud800-\udbff]$/, "");

/** Any text as part of a key. LMDB's keys are short and hold no NUL, so it is escaped and a long one is hashed. */
export function keyPart(text: string): string {
  if (PLAIN.test(text)) return text;
  const escaped = JSON.stringify(text);
  return escaped.length - 2 <= LONGEST_PART ? escaped.slice(1, -1) : keyPrefix(text) + hashOf(escaped);
}
