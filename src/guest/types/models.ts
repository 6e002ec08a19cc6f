import type { AgentJson, AgentOutput, JsonObject, JsonSchema, StandardSchemaLike } from "./basics.ts";
import type { Chidori } from "./index.ts";
import type { InputOptions } from "./mail.ts";

/** A label for a prompt, reported as `prompt_type` in stream events. */
export type PromptStreamType = "progress" | "draft" | "subagent" | "final" | (string & {});

export type CacheTtl = "5m" | "1h";

export interface ToolDefinition {
  name: string;
  /** Tells the model what the tool is for. */
  description?: string;
  /** The JSON Schema of its arguments. */
  parameters?: JsonSchema;
}

export type ToolFunction<Args = JsonObject, Result = AgentOutput> = (
  args: Args,
  chidori: Chidori,
) => Result | Promise<Result>;

/** A tool written in the agent's own code. Its body runs again on replay, with its host calls from the journal. */
export interface ToolHandle<Args = JsonObject, Result = AgentOutput> extends Readonly<Required<ToolDefinition>> {
  readonly __chidoriTool: true;
  run(args: Args, chidori?: Chidori): Result | Promise<Result>;
}

/** Handles, and names of MCP tools and tool files. */
export type ToolList = readonly (ToolHandle<never, unknown> | string)[];

export interface PromptOptions {
  /** Default: the run's model. */
  model?: string | undefined;
  system?: string | undefined;
  /** Default 4096. A reply cut off by a limit set here is returned; one cut off by the default rejects. */
  maxTokens?: number | undefined;
  /** Default: the provider's. */
  temperature?: number | undefined;
  type?: PromptStreamType | undefined;
  tools?: ToolList | undefined;
  /** The most model turns in the tool loop. Default 8 with any handle, else 10; running out of the default rejects. */
  maxTurns?: number | undefined;
  /** `"json"` parses the reply, with or without a code fence around it. */
  format?: "text" | "json" | undefined;
  /** Asks for structured output and validates it. An invalid reply goes back to the model once, then rejects. */
  schema?: StandardSchemaLike | JsonSchema | undefined;
  /** With `false`, a reply that is not JSON is returned as text. Default `true`. */
  strict?: boolean | undefined;
  /** Rejects a blank reply. Default `false`. */
  nonEmpty?: boolean | undefined;
  /** The provider's prompt cache, which affects billing only. Default `"5m"`. */
  cache?: boolean | CacheTtl | { ttl?: CacheTtl } | undefined;
  /** Has no effect: a reply is streamed whenever someone follows the run. */
  stream?: boolean | undefined;
}

export type LlmResponseJson = {
  /** All the text of the reply. */
  content: string;
  blocks: ({ type: "text"; text: string } | { type: "tool_use"; id: string; name: string; input: JsonObject })[];
  toolCalls: { id: string; name: string; input: JsonObject }[];
  /** `"end_turn"`, `"tool_use"`, or the provider's own word. */
  stopReason: string;
  /** Excludes cached tokens. */
  inputTokens: number;
  outputTokens: number;
  cacheCreationTokens: number;
  cacheReadTokens: number;
  /** Only if the provider reported it. It is never sent back. */
  reasoning?: string;
};

export interface CompactOptions {
  /** How many of the newest messages stay as they are. Default 2. */
  keepTurns?: number | undefined;
  /** Does nothing while `estimateTokens()` is at most this. */
  budgetTokens?: number | undefined;
  model?: string | undefined;
  /** Replaces the built-in system text of the call that summarises. */
  instructions?: string | undefined;
  maxTokens?: number | undefined;
  cache?: PromptOptions["cache"];
  /** Of the cache breakpoint after the summary. Default `"5m"`. */
  ttl?: CacheTtl | undefined;
}

/** A request under construction. Each builder records nothing and returns a new context, leaving this one usable. */
export interface Context {
  /** System texts join with a blank line. */
  system(text: string): Context;
  /** Adds tools. A later one replaces an earlier one of the same name. */
  tools(list: ToolList): Context;
  /** A user message that wraps `text` in `<document label="...">`. */
  doc(label: string, text: string): Context;
  user(text: string): Context;
  assistant(text: string): Context;
  /** Answers the tool call `id`. */
  toolResult(id: string, content: string, isError?: boolean): Context;
  /** Marks everything so far as cacheable. */
  cacheBreakpoint(ttl?: CacheTtl): Context;
  /** Prompts, with the tool loop if there are tools. `value` is the validated reply if there was a `schema`. */
  prompt<T>(
    options: PromptOptions & { schema: StandardSchemaLike<T> },
  ): Promise<{ text: string; value: T; context: Context }>;
  prompt(options?: PromptOptions): Promise<{ text: string; value?: AgentJson; context: Context }>;
  /** One model turn. No tool is run. */
  respond(options?: PromptOptions): Promise<{ response: LlmResponseJson; context: Context }>;
  /** 64 hex digits, equal for equal requests. */
  digest(options?: PromptOptions): string;
  /** Characters of content divided by 4. */
  estimateTokens(): number;
  /** Replaces the older messages with a summary, in one model call. */
  compact(options?: CompactOptions): Promise<Context>;
}

export interface ConversationOptions
  extends Pick<PromptOptions, "system" | "tools" | "maxTurns" | "type" | "model" | "maxTokens" | "temperature"> {
  cache?: PromptOptions["cache"];
  /** Places a cache breakpoint after the system text and tools. */
  cacheTtl?: CacheTtl | undefined;
  /** Applied before each turn. */
  compact?: CompactOptions | undefined;
}

export type ConversationTurn = { role: "user" | "assistant"; text: string };

export interface ConversationLoopOptions {
  /** The question, or a function of the round, from 0. Default `"You:"`. */
  prompt?: string | ((round: number) => string) | undefined;
  /** Default `{ type: "message" }`. */
  inputOptions?: InputOptions | undefined;
  /** Answers that end the loop, in any case. Default `["exit", "quit"]`. */
  exit?: string | readonly string[] | undefined;
  /** Asks again after a blank answer. Default `true`. */
  skipEmpty?: boolean | undefined;
  /** The most exchanges. Default: no limit. */
  maxTurns?: number | undefined;
  /** Options for each `say`. */
  turn?: PromptOptions | undefined;
  onReply?: ((reply: string, message: string) => unknown) | undefined;
  until?: ((message: string, reply: string) => boolean | Promise<boolean>) | undefined;
}

/** A dialogue that keeps its own context. A turn that fails leaves no trace in it. */
export interface Conversation {
  /** Sends a message, runs the tool loop, and resolves the reply. */
  say(message: string, options?: PromptOptions): Promise<string>;
  /** Sends a message for a single model turn. */
  respond(message: string, options?: PromptOptions): Promise<LlmResponseJson>;
  /** What was said, without tool traffic and unaffected by compaction. */
  history(): ConversationTurn[];
  /** The number of replies. */
  readonly length: number;
  readonly context: Context;
  /** Reads messages with `chidori.input` and answers them. Resolves `history()`. */
  loop(options?: ConversationLoopOptions): Promise<ConversationTurn[]>;
}

export type DefineTool = <Args = JsonObject, Result = AgentOutput>(
  definition: ToolDefinition & { run: ToolFunction<Args, Result> },
) => ToolHandle<Args, Result>;

export interface ModelsApi {
  /** Asks a model, running any tools that it calls. Resolves its text, or a value with `schema` or `format`. */
  prompt<T>(text: string, options: PromptOptions & { schema: StandardSchemaLike<T> }): Promise<T>;
  prompt<T = AgentJson>(
    text: string,
    options: PromptOptions & ({ schema: JsonSchema } | { format: "json" }),
  ): Promise<T>;
  prompt(text: string, options?: PromptOptions & { format?: "text"; schema?: undefined }): Promise<string>;
  prompt(text: string, options?: PromptOptions): Promise<AgentJson>;
  context(init?: { system?: string | undefined; tools?: ToolList | undefined }): Context;
  conversation(options?: ConversationOptions): Conversation;
  /** Calls an MCP tool or a tool file, as one recorded call that the policy gates. */
  tool<Args = AgentOutput, Result = AgentJson>(name: string, args?: Args): Promise<Result>;
  defineTool: DefineTool;
}
