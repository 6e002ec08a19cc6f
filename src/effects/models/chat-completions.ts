// OpenAI's Chat Completions API, which OpenRouter, LiteLLM and local model servers also speak.
import { randomUUID } from "node:crypto";
import { OpenAI } from "openai";
import type {
  ChatCompletionChunk,
  ChatCompletionCreateParamsBase,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import type { CompletionUsage } from "openai/resources/completions";
import { type ChatMessage, textOf, toolUsesIn } from "../../protocol/models.ts";
import {
  addToolUse,
  type Completion,
  endedEarly,
  errorInBody,
  isWholeReply,
  malformed,
  type Request,
  SDK_OPTIONS,
  type Send,
  tokens,
} from "./client.ts";
import type { Endpoint } from "./endpoints.ts";

export function chatCompletionsClient(endpoint: Endpoint, fetch: typeof globalThis.fetch): Send {
  const sdk = new OpenAI({ ...SDK_OPTIONS, baseURL: endpoint.url.origin, fetch });
  return async (request, { signal, onPiece }) => {
    const body = chatRequest(request, endpoint);
    if (!onPiece)
      return completionOf((await sdk.chat.completions.create({ ...body, stream: false }, { signal })) as Whole);
    const streamed = { ...body, stream: true, stream_options: { include_usage: true } } as const;
    const { data, response } = await sdk.chat.completions.create(streamed, { signal }).withResponse();
    return completionOf(isWholeReply(response) ? ((await response.json()) as Whole) : await assemble(data, onPiece));
  };
}

export function chatRequest(request: Request, endpoint: Endpoint): ChatCompletionCreateParamsBase {
  const { model, system, tools, temperature, schema } = request;
  // OpenAI's reasoning models refuse `max_tokens`, and most other servers know nothing else.
  const limit = endpoint.url.hostname === "api.openai.com" ? "max_completion_tokens" : "max_tokens";
  return {
    model,
    messages: [...(system ? [{ role: "system", content: system } as const] : []), ...request.messages.map(messageOf)],
    [limit]: request.maxTokens,
    ...(temperature !== undefined && { temperature }),
    ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
    ...(schema && { response_format: { type: "json_schema", json_schema: { name: "reply", schema } } }),
  };
}

function messageOf(message: ChatMessage): ChatCompletionMessageParam {
  if (message.role === "user") return { role: "user", content: message.text };
  if (message.role === "tool") {
    // This protocol has no flag for a failed call.
    return { role: "tool", tool_call_id: message.id, content: `${message.isError ? "Error: " : ""}${message.text}` };
  }
  const content = textOf(message.blocks);
  const calls = toolUsesIn(message.blocks).map(({ id, name, input }) => ({
    id,
    type: "function" as const,
    function: { name, arguments: JSON.stringify(input) },
  }));
  return calls.length > 0
    ? { role: "assistant", content: content || null, tool_calls: calls }
    : { role: "assistant", content };
}

/** A reply as the many servers write it: any part may be missing. */
interface Whole {
  choices?: { message?: Said; finish_reason?: string | null }[];
  usage?: CompletionUsage | null | undefined;
  error?: unknown;
}

interface Said {
  content?: string | { text?: string }[] | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  /** OpenRouter's name for `reasoning_content`. */
  reasoning?: string | null;
  tool_calls?: { index?: number; id?: string; function?: { name?: string; arguments?: string | object } }[] | null;
}

const textIn = ({ content }: Said): string =>
  Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");

async function assemble(chunks: AsyncIterable<ChatCompletionChunk>, onPiece: (text: string) => void): Promise<Whole> {
  const calls: { index?: number | undefined; id: string; function: { name: string; arguments: string } }[] = [];
  const message = { content: "", refusal: "", reasoning: "", tool_calls: calls };
  let usage: Whole["usage"];
  let finish: string | undefined;
  for await (const chunk of chunks) {
    usage = chunk.usage ?? usage;
    const choice = chunk.choices?.[0];
    finish = choice?.finish_reason || finish;
    const delta: Said = choice?.delta ?? {};
    message.content += textIn(delta);
    message.refusal += delta.refusal ?? "";
    message.reasoning += delta.reasoning_content ?? delta.reasoning ?? "";
    for (const { index, id, function: piece } of delta.tool_calls ?? []) {
      // Some servers number every call 0, or none, and tell them apart by id.
      let call = calls.findLast((known) => known.index === index && (!id || known.id === id));
      if (!call) {
        call = { index, id: id ?? "", function: { name: "", arguments: "" } };
        calls.push(call);
      }
      call.function.name ||= piece?.name ?? "";
      call.function.arguments += argumentsText(piece?.arguments);
    }
    onPiece(textIn(delta));
  }
  if (!finish) throw endedEarly();
  return { choices: [{ message, finish_reason: finish }], usage };
}

const argumentsText = (args: string | object | undefined): string =>
  typeof args === "string" ? args : args ? JSON.stringify(args) : "";

function completionOf(whole: Whole): Completion {
  if (whole?.error) throw errorInBody(whole.error);
  const { message, finish_reason: finish } = whole?.choices?.[0] ?? {};
  if (!message) throw malformed("it has no `choices[0].message`");
  const text = textIn(message) || message.refusal;
  const reasoning = message.reasoning_content || message.reasoning;
  const cacheReadTokens = tokens(whole.usage?.prompt_tokens_details?.cached_tokens);
  const calls = message.tool_calls ?? [];
  const ended = calls.length > 0 || finish === "tool_calls" ? "tool_use" : message.refusal ? "refusal" : "end_turn";
  const completion: Completion = {
    blocks: text ? [{ type: "text", text }] : [],
    stopReason: !finish || finish === "stop" || finish === "tool_calls" ? ended : finish,
    inputTokens: tokens(tokens(whole.usage?.prompt_tokens) - cacheReadTokens),
    outputTokens: tokens(whole.usage?.completion_tokens),
    cacheCreationTokens: 0,
    cacheReadTokens,
    ...(reasoning && { reasoning }),
    ...(!whole.usage && { unmetered: true }),
  };
  for (const call of calls) {
    const named = { id: call.id || `call_${randomUUID()}`, name: call.function?.name ?? "" };
    addToolUse(completion, named, argumentsText(call.function?.arguments));
  }
  return completion;
}
