import { isObject, type Json } from "../../protocol/json.ts";
import { MAX_VALUE_CHARS } from "./link.ts";

/** Taken now, since a program with built-ins of its own may replace them. */
export const { parse, stringify } = JSON;

/** The JSON text of a value that leaves the program. */
export function encode(value: unknown): string {
  const text = stringify(value) ?? "null";
  if (text.length <= MAX_VALUE_CHARS) return text;
  const [sizeMb, limitMb] = [text.length, MAX_VALUE_CHARS].map((chars) => Math.ceil(chars / 2 ** 20));
  throw new RangeError(`A value of ${sizeMb} MB is over the limit of ${limitMb} MB. Pass it in parts.`);
}

/** A value as it is after crossing as JSON, made of this realm's objects. */
export const copy = <T = Json>(value: unknown): T => parse(encode(value));

/** Compares by structure. Key order does not count, nor do the top-level keys in `ignored`. */
export function sameJson(a: Json | undefined, b: Json | undefined, ignored: readonly string[] = []): boolean {
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameJson(item, b[i]));
  if (!isObject(a) || !isObject(b)) return a === b;
  const counts = (key: string): boolean => !ignored.includes(key);
  const keys = Object.keys(a).filter(counts);
  return (
    keys.length === Object.keys(b).filter(counts).length &&
    keys.every((key) => Object.hasOwn(b, key) && sameJson(a[key], b[key]))
  );
}
