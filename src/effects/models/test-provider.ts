// The provider behind CHIDORI_TEST_LLM_RESPONSE.
import { ChidoriError } from "../../errors.ts";
import { isObject, type JsonObject } from "../../protocol/json.ts";
import type { Block, ModelRequest, Reply, ToolUseBlock } from "../../protocol/models.ts";
import { parseJson } from "../../text.ts";
import { NO_TOKENS } from "./client.ts";

export function testProvider(env: NodeJS.ProcessEnv): ((request: ModelRequest) => Reply) | undefined {
  const text = env.CHIDORI_TEST_LLM_RESPONSE;
  if (text === undefined) return undefined;
  const reply = (block: Block, stopReason: string): Reply => ({ blocks: [block], stopReason, ...NO_TOKENS });
  let isFirst = true;
  return ({ messages }) => {
    const call = isFirst && !messages.some(({ role }) => role === "tool") ? toolCallIn(env) : undefined;
    isFirst = false;
    return call ? reply(call, "tool_use") : reply({ type: "text", text }, "end_turn");
  };
}

function toolCallIn(env: NodeJS.ProcessEnv): ToolUseBlock | undefined {
  if (!env.CHIDORI_TEST_LLM_TOOL_CALL) return undefined;
  const call = parseJson(env.CHIDORI_TEST_LLM_TOOL_CALL, "CHIDORI_TEST_LLM_TOOL_CALL");
  const { id = "test-tool-call", name, input = {} } = isObject(call) ? call : ({} as JsonObject);
  if (typeof id === "string" && typeof name === "string" && isObject(input))
    return { type: "tool_use", id, name, input };
  throw new ChidoriError("INVALID", "CHIDORI_TEST_LLM_TOOL_CALL must be { id?: string, name: string, input: object }.");
}
