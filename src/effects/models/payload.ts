// The guest checks a program's options and words the errors. This only keeps a broken guest from misleading the host.
import { isObject, type Json } from "../../protocol/json.ts";
import type { PromptPayload } from "../../protocol/models.ts";

const isText = (value: Json | undefined) => typeof value === "string";
const isListOf = (list: Json | undefined, accept: (item: Json) => boolean) => Array.isArray(list) && list.every(accept);
const isSpec = (tool: Json) => isObject(tool) && isText(tool.name) && isObject(tool.parameters);

const isBlock = (block: Json) =>
  isObject(block) && (block.type === "text" ? isText(block.text) : block.type === "tool_use" && isObject(block.input));

const isMessage = (message: Json) =>
  isObject(message) && (message.role === "assistant" ? isListOf(message.blocks, isBlock) : isText(message.text));

export function checkPayload(payload: Json | undefined): PromptPayload {
  if (isObject(payload) && isObject(payload.request)) {
    const { model, system, tools, messages, maxTokens = 1, temperature = 0, schema = {} } = payload.request;
    const isValid =
      isText(model) &&
      isText(system) &&
      isListOf(tools, (tool) => isText(tool) || isSpec(tool)) &&
      isListOf(messages, isMessage) &&
      Number.isSafeInteger(maxTokens) &&
      Number(maxTokens) > 0 &&
      typeof temperature === "number" &&
      isObject(schema) &&
      (payload.type === null || isText(payload.type)) &&
      isListOf(payload.toolFiles, isSpec);
    if (isValid) return payload as unknown as PromptPayload;
  }
  throw new Error("prompt: the request is malformed");
}
