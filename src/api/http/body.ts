// Request bodies, and the typed fields in them.
import type { IncomingMessage } from "node:http";
import { messageOf } from "../../errors.ts";
import { isObject, type Json, type JsonObject } from "../../protocol/json.ts";
import { Refusal } from "./refusal.ts";

const MAX_BODY_BYTES = 16 * 1024 * 1024;
const JSON_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;
const decoder = new TextDecoder();

const tooLarge = () => new Refusal(413, `The request body is over the limit of ${MAX_BODY_BYTES} bytes.`);

export function readText(request: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) return reject(tooLarge());
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= MAX_BODY_BYTES) return void chunks.push(chunk);
      // The rest is read and dropped: a client that is cut off while sending never sees the refusal.
      if (chunks.splice(0).length > 0) reject(tooLarge());
    });
    request.on("end", () => resolve(decoder.decode(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks))));
    request.on("error", () => reject(new Refusal(400, "The request ended before its body did.")));
  });
}

/** A webhook's body: JSON if it parses, else the text. */
export function jsonOrText(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Reads a JSON object. If it is `optional`, no body at all reads as `{}`. */
export async function readFields(request: IncomingMessage, { optional = false } = {}): Promise<Fields> {
  const text = await readText(request);
  if (optional && text.trim() === "") return new Fields({});
  if (!JSON_TYPE.test(request.headers["content-type"] ?? "")) {
    throw new Refusal(415, "The request body must be sent with `Content-Type: application/json`.");
  }
  let body: Json;
  try {
    body = JSON.parse(text);
  } catch (error) {
    throw new Refusal(400, `The request body is not valid JSON: ${messageOf(error)}`);
  }
  if (!isObject(body)) throw new Refusal(422, "The request body must be a JSON object.");
  return new Fields(body);
}

/** The fields of a body. An optional one may be absent or null, and one of the wrong type is refused with 422. */
export class Fields {
  readonly #body: JsonObject;

  constructor(body: JsonObject) {
    this.#body = body;
  }

  json(name: string): Json {
    return this.#body[name] ?? null;
  }

  requiredJson(name: string): Json {
    const value = this.#body[name];
    if (value === undefined) throw missing(name);
    return value;
  }

  requiredString(name: string): string {
    const value = this.string(name);
    if (value === undefined) throw missing(name);
    return value;
  }

  string(name: string, alias?: string): string | undefined {
    return this.#typed(name, alias, "a string", (value) => typeof value === "string");
  }

  boolean(name: string): boolean | undefined {
    return this.#typed(name, undefined, "true or false", (value) => typeof value === "boolean");
  }

  number(name: string): number | undefined {
    return this.#typed(name, undefined, "a number", (value) => typeof value === "number");
  }

  integer(name: string, alias?: string): number | undefined {
    return this.#typed(name, alias, "an integer", (value): value is number => Number.isSafeInteger(value));
  }

  array(name: string): Json[] | undefined {
    return this.#typed(name, undefined, "an array", (value) => Array.isArray(value));
  }

  #typed<T extends Json>(name: string, alias: string | undefined, type: string, is: (value: Json) => value is T) {
    const value = this.#body[name] ?? (alias === undefined ? undefined : this.#body[alias]) ?? undefined;
    if (value === undefined || is(value)) return value;
    throw new Refusal(422, `The field \`${name}\` must be ${type}.`);
  }
}

const missing = (name: string) => new Refusal(422, `The field \`${name}\` is missing.`);

/** The name of a signal, from the field `name`. */
export function signalName(fields: Fields): string {
  const name = fields.requiredString("name");
  if (name.trim() === "") throw new Refusal(400, "The signal's `name` must not be blank.");
  return name;
}
