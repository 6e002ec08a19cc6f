// From a thread and a prompt's options to the request that the host sends.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { isObject } from "../../../protocol/json.ts";
import { DEFAULT_MAX_TOKENS, type ModelRequest, type ToolSpec, type Ttl } from "../../../protocol/models.ts";
import type { Scope } from "../../scope.ts";
import type { PromptOptions } from "../../types/models.ts";
import { jsonSchemaOf } from "./schema.ts";
import { linksOf, messageFrom, type Thread } from "./thread.ts";
import { describeTool, type Tool, withTools } from "./tools.ts";

/** A prompt's options, checked, with those that are `undefined` or `null` left out. */
export type Options = Omit<PromptOptions, "tools"> & { tools: Tool[] | undefined };

export function requireText(value: unknown, what: string): string {
  if (typeof value === "string") return value;
  throw new TypeError(`${what} must be a string, not ${value === null ? "null" : typeof value}`);
}

export function requireTtl(ttl: unknown): Ttl {
  if (ttl === "5m" || ttl === "1h") return ttl;
  throw new TypeError(`A cache lifetime must be "5m" or "1h", not ${JSON.stringify(ttl)}`);
}

/** Later options override earlier ones. */
export function checkOptions(...layers: (PromptOptions | undefined)[]): Options {
  const entries = layers.flatMap((layer) => Object.entries(layer ?? {}));
  const options: PromptOptions = Object.fromEntries(entries.filter(([, value]) => value != null));
  for (const key of ["model", "system", "type"] as const) {
    if (key in options) requireText(options[key], `\`${key}\``);
  }
  for (const key of ["maxTokens", "maxTurns"] as const) {
    const count = options[key] ?? 1;
    if (!Number.isInteger(count) || count < 1) throw new TypeError(`\`${key}\` must be a whole number of at least 1`);
  }
  if (!Number.isFinite(options.temperature ?? 0)) throw new TypeError("`temperature` must be a number");
  if (!["text", "json"].includes(options.format ?? "text")) throw new TypeError('`format` must be "text" or "json"');
  cacheOf(options);
  return { ...options, tools: options.tools && withTools([], options.tools) };
}

function cacheOf({ cache = true }: PromptOptions): Ttl | false {
  if (typeof cache === "boolean") return cache && "5m";
  return requireTtl(isObject(cache) ? (cache.ttl ?? "5m") : cache);
}

export const toolsFor = (thread: Thread, options: Options): readonly Tool[] =>
  options.tools ? withTools(thread.tools, options.tools) : thread.tools;

export function requestFor(scope: Scope, thread: Thread, options: Options): ModelRequest<ToolSpec | string> {
  const request: ModelRequest<ToolSpec | string> = {
    model: options.model ?? scope.model,
    system: "",
    tools: toolsFor(thread, options).map(describeTool),
    messages: [],
    headMark: undefined,
    cache: cacheOf(options),
    maxTokens: options.maxTokens,
    temperature: options.temperature,
    schema: options.schema && jsonSchemaOf(options.schema),
  };
  const systems: string[] = [];
  for (const { last } of linksOf(thread)) {
    const message = messageFrom(last);
    if (message) request.messages.push(message);
    else if (last.kind === "system") systems.push(last.text);
    else if (last.kind === "cacheBreakpoint") {
      const latest = request.messages.at(-1);
      if (latest) latest.mark = last.ttl;
      else request.headMark = last.ttl;
    }
  }
  request.system = [...systems, options.system].filter(Boolean).join("\n\n");
  return request;
}

export function digestOf(request: ModelRequest<ToolSpec | string>): string {
  const text = JSON.stringify({ ...request, maxTokens: request.maxTokens ?? DEFAULT_MAX_TOKENS });
  // Hashing the UTF-16 units spares the realm from loading a TextEncoder.
  const units = new Uint16Array(text.length).map((_, index) => text.charCodeAt(index));
  return bytesToHex(sha256(new Uint8Array(units.buffer)));
}
