// One model turn as a host call, and the loop of turns that runs tools and repairs structured output.
import { messageOf } from "../../../errors.ts";
import {
  type Block,
  jsonIn,
  type PromptPayload,
  type PromptResult,
  type Reply,
  type ToolUseBlock,
  textOf,
  toolUsesIn,
} from "../../../protocol/models.ts";
import type { Scope } from "../../scope.ts";
import type { Chidori } from "../../types/index.ts";
import type { LlmResponseJson } from "../../types/models.ts";
import { type Options, requestFor, toolsFor } from "./request.ts";
import { isStandard, jsonSchemaOf, validateReply } from "./schema.ts";
import { append, markRecorded, recordNew, type Segment, type Thread } from "./thread.ts";
import { callTool, describeTool, nameOf, type Tool, toolFiles } from "./tools.ts";

const DEFAULT_MAX_TURNS = { withHandles: 8, registryOnly: 10 };
const QUOTED_CHARS = 200;

/** A module instance, as the model calls see it. */
export interface Caller {
  readonly scope: Scope;
  chidori(): Chidori;
}

export interface TurnManner {
  /** Resolve the whole reply, even where its text would do. */
  detailed?: boolean;
  /** An earlier turn of this prompt has recorded its system text, tools and schema. */
  repeated?: boolean;
  /** Send what `thread` gives in place of the recorded thread, from which it follows by `args`. */
  derived?: { args: object; thread(): Thread };
}

export async function modelTurn(
  scope: Scope,
  thread: Thread,
  options: Options,
  { detailed = false, repeated = false, derived }: TurnManner = {},
): Promise<PromptResult> {
  if (thread.messages === 0) throw new Error("This context has no messages: add one with user() or doc()");
  const needsFiles = scope.toolFiles.length > 0 && toolsFor(thread, options).some((tool) => typeof tool === "string");
  const files = needsFiles ? [...(await toolFiles(scope)).values()] : [];
  const { model, type, maxTokens, temperature, cache, system, tools, schema, format } = options;
  const shape = repeated
    ? undefined
    : { system, tools: tools?.map(describeTool), schema: schema && jsonSchemaOf(schema), format };
  const args = {
    model: model ?? scope.model,
    ...recordNew(scope, thread),
    type,
    maxTokens,
    temperature,
    cache,
    ...shape,
    ...derived?.args,
    respond: detailed || undefined,
  };
  const payload = (): PromptPayload => ({
    request: requestFor(scope, derived?.thread() ?? thread, options),
    type: type ?? null,
    toolFiles: files.map((file) => file.spec),
    detailed,
    validate: schema !== undefined && !isStandard(schema),
  });
  // A resume may name another default model without diverging.
  return scope.call<PromptResult>("prompt", args, model === undefined ? { payload, loose: ["model"] } : { payload });
}

export const blocksOf = (result: PromptResult): Block[] =>
  typeof result === "string" ? [{ type: "text", text: result }] : result.blocks;

/** The thread keeps a copy of the reply, so that a tool which edits its arguments does not edit the dialogue. */
const withReply = (scope: Scope, thread: Thread, blocks: Block[]): Thread =>
  markRecorded(scope, append(thread, { kind: "assistant", blocks: blocks.map(copyBlock) }));

const copyBlock = (block: Block): Block => (block.type === "text" ? { ...block } : JSON.parse(JSON.stringify(block)));

export async function respond(
  scope: Scope,
  thread: Thread,
  options: Options,
): Promise<{ response: LlmResponseJson; thread: Thread }> {
  const result = await modelTurn(scope, thread, options, { detailed: true });
  const { blocks, ...rest } = result as Reply;
  const toolCalls = toolUsesIn(blocks).map(({ id, name, input }) => ({ id, name, input }));
  return {
    response: { content: textOf(blocks), blocks, toolCalls, ...rest },
    thread: withReply(scope, thread, blocks),
  };
}

export interface Answer {
  text: string;
  /** The validated reply, if there was a schema. */
  value?: unknown;
  thread: Thread;
}

/** Prompts until the model has an answer that needs no tool and fits the schema. */
export async function answer(caller: Caller, start: Thread, options: Options): Promise<Answer> {
  const { scope } = caller;
  const tools = toolsFor(start, options);
  const hasHandle = tools.some((tool) => typeof tool !== "string");
  const maxTurns = options.maxTurns ?? DEFAULT_MAX_TURNS[hasHandle ? "withHandles" : "registryOnly"];
  let thread = start;
  let toolTurns = 0;
  let repaired = false;
  for (;;) {
    const result = await modelTurn(scope, thread, options, { repeated: thread !== start });
    // A call of a tool that was never offered would stay unanswered, and providers refuse such a dialogue.
    const blocks = blocksOf(result).filter((block) => block.type === "text" || tools.length > 0);
    const text = textOf(blocks);
    const uses = toolUsesIn(blocks);
    thread = withReply(scope, thread, blocks);
    for (const use of uses) thread = append(thread, await runTool(caller, tools, use));
    if (uses.length > 0 && ++toolTurns < maxTurns) continue;
    if (uses.length > 0 && (options.maxTurns === undefined || options.schema)) {
      throw new Error(`The model was still calling tools after ${maxTurns} turns. Raise maxTurns to let it go on.`);
    }
    if (!options.schema) return { text: checkNonEmpty(text, options), thread };

    const found = typeof result === "string" ? undefined : result.issues;
    const { value, issues } = await validateReply(options.schema, text, found);
    if (!issues) return { text, value, thread };
    const list = issues.map((issue) => `\n  - ${issue}`).join("");
    if (repaired) throw new Error(`The model's reply does not match the schema:${list}\nIt starts: ${quote(text)}`);
    repaired = true;
    // The schema is spelt out for a provider that ignored the request for structured output.
    const schema = JSON.stringify(jsonSchemaOf(options.schema));
    const complaint = `Your reply is invalid:${list}\nReply with only JSON that matches this schema: ${schema}`;
    thread = append(thread, { kind: "user", text: complaint });
  }
}

async function runTool(caller: Caller, tools: readonly Tool[], { id, name, input }: ToolUseBlock): Promise<Segment> {
  const tool = tools.find((candidate) => nameOf(candidate) === name);
  try {
    let result: unknown;
    if (typeof tool === "object") {
      await caller.chidori().mark(`tool:${name}`, { args: input });
      result = await tool.run(input, caller.chidori());
    } else {
      result = await callTool(caller.scope, name, input);
    }
    const text = typeof result === "string" ? result : (JSON.stringify(result) ?? "null");
    return { kind: "toolResult", id, text, isError: false };
  } catch (error) {
    return { kind: "toolResult", id, text: messageOf(error), isError: true };
  }
}

function checkNonEmpty(text: string, { nonEmpty, format }: Options): string {
  if (nonEmpty && format !== "json" && text.trim() === "") throw new Error("nonEmpty: the model's reply is blank");
  return text;
}

/** What `chidori.prompt` resolves. */
export function resultOf({ text, value }: Answer, { schema, format, strict = true }: Options): unknown {
  if (schema) return value;
  if (format !== "json") return text;
  const parsed = jsonIn(text);
  if (parsed !== undefined) return parsed;
  if (strict) throw new Error(`The model's reply is not valid JSON. It starts: ${quote(text)}`);
  return text;
}

const quote = (text: string): string => (text.length > QUOTED_CHARS ? `${text.slice(0, QUOTED_CHARS)}...` : text);
