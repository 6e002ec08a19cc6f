import { ChidoriError, messageOf } from "../../src/errors.ts";
import { isObject, type Json, type JsonObject } from "../../src/protocol/json.ts";
import { readJson, readText } from "../../src/text.ts";
import { oneLine } from "./output.ts";

/** The input that the `-i` items add up to. They merge shallowly, and a later one wins. */
export async function readInput(items: readonly string[] = []): Promise<JsonObject> {
  let input: JsonObject = {};
  // Spreading defines keys, so one called `__proto__` stays an ordinary key.
  for (const item of items) input = { ...input, ...(await readItem(item)) };
  return input;
}

async function readItem(item: string): Promise<JsonObject> {
  const refuse = (cause: string, remedy?: string) =>
    new ChidoriError("INVALID", `--input "${oneLine(item, 60)}" ${cause}`, remedy);

  if (item.startsWith("@")) {
    const value = await readJson(item.slice(1));
    if (!isObject(value)) throw refuse("does not hold a JSON object.", "To pass a file as text, use key=@path.");
    return value;
  }
  if (item.startsWith("{")) {
    try {
      return JSON.parse(item);
    } catch (error) {
      throw refuse(`is not valid JSON: ${oneLine(messageOf(error))}.`);
    }
  }
  const equals = item.indexOf("=");
  if (equals < 1) throw refuse("is not understood.", "Use key=value, key=@path, @path or a JSON object.");
  const value = item.slice(equals + 1);
  return { [item.slice(0, equals)]: value.startsWith("@") ? await readText(value.slice(1)) : value };
}

/** A message's payload: JSON, or `@file` holding JSON or text, or else the string itself. */
export async function readPayload(argument: string | undefined): Promise<Json> {
  if (argument === undefined) return null;
  const text = argument.startsWith("@") ? await readText(argument.slice(1)) : argument;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
