// Whether a program may have a reply. One that is incomplete for a reason that the program did not choose is an error.
import { DEFAULT_MAX_TOKENS, type PromptPayload, type Reply, textOf } from "../../protocol/models.ts";
import type { Completion } from "./client.ts";

export type Verdict = { reply: Reply; warning?: string } | { error: string };

export function judge({ fault, unmetered: _, ...reply }: Completion, { request, detailed }: PromptPayload): Verdict {
  const { model, maxTokens } = request;
  switch (reply.stopReason) {
    case "max_tokens":
    case "length": {
      const cutOff = `The reply of ${model} was cut off`;
      if (maxTokens === undefined) {
        return {
          error: `${cutOff} at the default limit of ${DEFAULT_MAX_TOKENS} tokens. Set maxTokens to allow more.`,
        };
      }
      // A tool call that was cut off has only part of its arguments.
      const blocks = reply.blocks.at(-1)?.type === "tool_use" ? reply.blocks.slice(0, -1) : reply.blocks;
      return { reply: { ...reply, blocks }, warning: `${cutOff} at maxTokens (${maxTokens}).` };
    }
    case "model_context_window_exceeded":
      return { error: `The reply of ${model} was cut off by its context window. Shorten or compact the context.` };
    case "content_filter":
    case "refusal":
    case "error":
      // A program that asked for the whole reply sees the reason for itself.
      if (!detailed) return { error: `${model} stopped with "${reply.stopReason}". ${textOf(reply.blocks)}`.trim() };
  }
  return fault ? { error: `${model} sent a malformed reply: ${fault}` } : { reply };
}
