// A model call and a registry tool call as they pass between a guest and the host.
import type { Json, JsonObject } from "./json.ts";

export const DEFAULT_MAX_TOKENS = 4096;

export type Ttl = "5m" | "1h";

export type ToolSpec = { name: string; description: string; parameters: JsonObject };

export type TextBlock = { type: "text"; text: string };
export type ToolUseBlock = { type: "tool_use"; id: string; name: string; input: JsonObject };
export type Block = TextBlock | ToolUseBlock;

/** `mark` asks the provider to cache the request up to and including this message. */
export type ChatMessage = { mark?: Ttl } & (
  | { role: "user"; text: string }
  | { role: "assistant"; blocks: Block[] }
  | { role: "tool"; id: string; text: string; isError: boolean }
);

/** Everything that a model is asked. `Tool` is a name as well as a spec until the host has looked it up. */
export interface ModelRequest<Tool = ToolSpec> {
  model: string;
  system: string;
  tools: Tool[];
  messages: ChatMessage[];
  /** A cache mark placed before the first message. */
  headMark?: Ttl | undefined;
  /** The lifetime of the marks that the runtime places by itself. */
  cache: Ttl | false;
  /** Absent if the program did not set it. */
  maxTokens?: number | undefined;
  temperature?: number | undefined;
  schema?: JsonObject | undefined;
}

/** The unrecorded part of a `prompt` call. */
export interface PromptPayload {
  request: ModelRequest<ToolSpec | string>;
  /** The program's label for its stream events. */
  type: string | null;
  toolFiles: ToolSpec[];
  /** The program wants the whole `Reply`, even where its text would do. */
  detailed: boolean;
  /** The host checks the reply against `request.schema`. A Standard Schema is checked by the guest. */
  validate: boolean;
}

export type Reply = {
  blocks: Block[];
  stopReason: string;
  /** Excludes cached tokens. */
  inputTokens: number;
  outputTokens: number;
  cacheCreationTokens: number;
  cacheReadTokens: number;
  reasoning?: string;
};

/** What a `prompt` call records: the text, if that is all there is to tell. `issues` are its faults by the schema. */
export type PromptResult = string | (Reply & { issues?: string[] });

/** The unrecorded part of a `tool` call that the host performs. The call of a tool file has none. */
export interface ToolPayload {
  toolFiles: string[];
}

export const textOf = (blocks: readonly Block[]): string =>
  blocks.map((block) => (block.type === "text" ? block.text : "")).join("");

export const toolUsesIn = (blocks: readonly Block[]): ToolUseBlock[] =>
  blocks.filter((block) => block.type === "tool_use");

/** The JSON in a reply, with or without one enclosing code fence; undefined if there is none. */
export function jsonIn(reply: string): Json | undefined {
  const text = reply.trim();
  const isFenced = text.startsWith("```") && text.endsWith("```");
  try {
    return JSON.parse(isFenced ? text.slice(3, -3).replace(/^json/i, "") : text);
  } catch {
    return undefined;
  }
}
