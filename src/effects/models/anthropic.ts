// Anthropic's Messages API.
import { Anthropic } from "@anthropic-ai/sdk";
import type { ContentBlock, Message, RawMessageStreamEvent, Usage } from "@anthropic-ai/sdk/resources/messages";
import { anthropicRequest } from "./anthropic-request.ts";
import {
  addToolUse,
  type Completion,
  endedEarly,
  isWholeReply,
  malformed,
  SDK_OPTIONS,
  type Send,
  tokens,
} from "./client.ts";
import type { Endpoint } from "./endpoints.ts";

/** Older than the SDK's own default, and the one that gateways and proxies speak. */
const API_VERSION = "2023-06-01";

export function anthropicClient(endpoint: Endpoint, fetch: typeof globalThis.fetch): Send {
  const sdk = new Anthropic({
    ...SDK_OPTIONS,
    baseURL: endpoint.url.origin,
    defaultHeaders: { "anthropic-version": API_VERSION },
    fetch,
    streamIdleTimeout: null,
    openTelemetry: false,
  });
  return async (request, { signal, onPiece }) => {
    const { body, headers } = anthropicRequest(request);
    if (!onPiece) return completionOf(await sdk.messages.create({ ...body, stream: false }, { signal, headers }));
    const { data, response } = await sdk.messages.create({ ...body, stream: true }, { signal, headers }).withResponse();
    return completionOf(isWholeReply(response) ? ((await response.json()) as Message) : await assemble(data, onPiece));
  };
}

/** A streamed tool call has its arguments as text. */
type Draft = { content: (ContentBlock & { json?: string })[]; stop_reason: string | null; usage?: Partial<Usage> };

async function assemble(events: AsyncIterable<RawMessageStreamEvent>, onPiece: (text: string) => void): Promise<Draft> {
  const draft: Draft = { content: [], stop_reason: null };
  for await (const event of events) {
    if (event.type === "message_start") draft.usage = event.message.usage;
    else if (event.type === "content_block_start") draft.content[event.index] = event.content_block;
    else if (event.type === "message_delta") {
      draft.stop_reason = event.delta.stop_reason;
      const reported = Object.entries(event.usage ?? {}).filter(([, count]) => count !== null);
      draft.usage = { ...draft.usage, ...Object.fromEntries(reported) };
    } else if (event.type === "content_block_delta") {
      const { delta } = event;
      const block = draft.content[event.index];
      if (!block) throw malformed("a piece came for a block that had not started");
      if (delta.type === "text_delta" && block.type === "text") block.text += delta.text;
      if (delta.type === "thinking_delta" && block.type === "thinking") block.thinking += delta.thinking;
      if (delta.type === "input_json_delta") block.json = (block.json ?? "") + delta.partial_json;
      onPiece(delta.type === "text_delta" ? delta.text : "");
    }
  }
  if (!draft.stop_reason) throw endedEarly();
  return draft;
}

function completionOf(message: Draft): Completion {
  if (!Array.isArray(message?.content)) throw malformed("it has no `content`");
  const completion: Completion = {
    blocks: [],
    stopReason: message.stop_reason ?? "end_turn",
    inputTokens: tokens(message.usage?.input_tokens),
    outputTokens: tokens(message.usage?.output_tokens),
    cacheCreationTokens: tokens(message.usage?.cache_creation_input_tokens),
    cacheReadTokens: tokens(message.usage?.cache_read_input_tokens),
  };
  for (const block of message.content) {
    if (block.type === "text") completion.blocks.push({ type: "text", text: block.text });
    if (block.type === "thinking") completion.reasoning = (completion.reasoning ?? "") + block.thinking;
    if (block.type === "tool_use") addToolUse(completion, block, block.json ?? JSON.stringify(block.input ?? {}));
  }
  return completion;
}
