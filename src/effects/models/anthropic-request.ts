// A request in the form of Anthropic's Messages API, with its cache marks.
import { transformJSONSchema } from "@anthropic-ai/sdk/lib/transform-json-schema";
import type {
  CacheControlEphemeral,
  MessageCreateParamsBase,
  TextBlockParam,
  Tool,
  ToolResultBlockParam,
  ToolUseBlockParam,
} from "@anthropic-ai/sdk/resources/messages";
import { isObject, type Json, type JsonObject } from "../../protocol/json.ts";
import type { ChatMessage, Ttl } from "../../protocol/models.ts";
import type { Request } from "./client.ts";
import { withSchemaInWords } from "./structured.ts";

const MAX_MARKS = 4;

type Content = TextBlockParam | ToolUseBlockParam | ToolResultBlockParam;
type Mark = { on: { cache_control?: CacheControlEphemeral | null }; ttl: Ttl };

export function anthropicRequest(given: Request): { body: MessageCreateParamsBase; headers: Record<string, string> } {
  const schema = given.schema && enforceable(given.schema);
  const request = schema ? given : withSchemaInWords(given);
  const { cache, headMark, temperature } = request;
  const system: TextBlockParam[] = request.system.trim() ? [{ type: "text", text: request.system }] : [];
  const tools = request.tools.map(
    ({ name, description, parameters }): Tool => ({
      name,
      description,
      input_schema: { ...parameters, type: "object" },
    }),
  );

  const headTtl = longer(headMark, cache);
  const head = [tools.at(-1), system[0]].flatMap((on) => (on && headTtl ? [{ on, ttl: headTtl }] : []));
  const marks: Mark[] = [];
  const messages: { role: "user" | "assistant"; content: Content[] }[] = [];
  // A lone message with no tools is unlikely to be sent again, and writing to the cache costs extra.
  const willGrow = tools.length > 0 || request.messages.length > 1;
  for (const [index, message] of request.messages.entries()) {
    const content = contentOf(message);
    const on = content.at(-1);
    if (!on) continue;
    const previous = messages.at(-1)?.content;
    if (message.role === "tool" && previous?.at(-1)?.type === "tool_result") previous.push(on);
    else messages.push({ role: message.role === "assistant" ? "assistant" : "user", content });
    const ttl = longer(message.mark, willGrow && index === request.messages.length - 1 && cache);
    if (ttl) marks.push({ on, ttl });
  }
  const lastsAnHour = applyMarks([...head, ...marks.slice(head.length - MAX_MARKS)]);

  return {
    body: {
      model: request.model,
      max_tokens: request.maxTokens,
      messages,
      ...(system.length > 0 && { system }),
      ...(tools.length > 0 && { tools }),
      ...(temperature !== undefined && { temperature }),
      ...(schema && { output_config: { format: { type: "json_schema", schema } } }),
    },
    headers: lastsAnHour ? { "anthropic-beta": "extended-cache-ttl-2025-04-11" } : {},
  };
}

const longer = (mark: Ttl | undefined, automatic: Ttl | false) => (automatic === "1h" ? "1h" : (mark ?? automatic));

/** The API refuses a mark of an hour after a shorter one, so those before it last an hour too. */
function applyMarks(marks: Mark[]): boolean {
  const lastLong = marks.findLastIndex((mark) => mark.ttl === "1h");
  for (const [index, { on }] of marks.entries()) {
    on.cache_control = index <= lastLong ? { type: "ephemeral", ttl: "1h" } : { type: "ephemeral" };
  }
  return lastLong >= 0;
}

function contentOf(message: ChatMessage): Content[] {
  if (message.role === "user") return [{ type: "text", text: message.text }];
  if (message.role === "tool") {
    const { id, text, isError } = message;
    return [{ type: "tool_result", tool_use_id: id, content: text, ...(isError && { is_error: true }) }];
  }
  // The API refuses blank text, even the model's own.
  return message.blocks.filter((block) => block.type !== "text" || block.text.trim()).map((block) => ({ ...block }));
}

/** The schema in the subset that the API enforces, unless that would rule out replies which the program wants. */
function enforceable(schema: JsonObject): JsonObject | undefined {
  try {
    return hasOpenObject(schema) ? undefined : transformJSONSchema(schema);
  } catch {
    return undefined;
  }
}

/** The subset allows only listed keys, so a map would always come back empty. */
function hasOpenObject(schema: Json): boolean {
  if (typeof schema !== "object" || schema === null) return false;
  if (isObject(schema) && [schema.type].flat().includes("object")) {
    if (!schema.properties || schema.additionalProperties || schema.patternProperties) return true;
  }
  return Object.values(schema).some(hasOpenObject);
}
