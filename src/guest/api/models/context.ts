import type { Context, ToolList } from "../../types/models.ts";
import { compact, estimateTokens } from "./compaction.ts";
import { checkOptions, digestOf, requestFor, requireText, requireTtl } from "./request.ts";
import { append, EMPTY_THREAD, type Segment, type Thread } from "./thread.ts";
import { withTools } from "./tools.ts";
import { answer, type Caller, respond } from "./turns.ts";

/**
 * Guards a method that makes its host call only after an await, by when a step's function would have returned and
 * the scope could no longer refuse it.
 */
export const outsideStep =
  <Args extends unknown[], Result>(caller: Caller, what: string, method: (...args: Args) => Result) =>
  (...args: Args): Result => {
    caller.scope.refuseInStep(what);
    return method(...args);
  };

export function headOf({ system, tools }: { system?: string | undefined; tools?: ToolList | undefined }): Thread {
  const head: Segment[] = [];
  if (system != null) head.push({ kind: "system", text: requireText(system, "`system`") });
  if (tools != null) head.push({ kind: "tools", tools: withTools([], tools) });
  return head.reduce(append, EMPTY_THREAD);
}

/** Its methods are closures: a prototype would be shared by every run in the realm. */
export function contextOf(caller: Caller, thread: Thread): Context {
  const { scope } = caller;
  const add = (segment: Segment) => contextOf(caller, append(thread, segment));
  const context: Context = Object.freeze<Context>({
    system: (text) => add({ kind: "system", text: requireText(text, "A system text") }),
    tools: (list) => add({ kind: "tools", tools: withTools([], list) }),
    doc: (label, text) =>
      add({ kind: "doc", label: requireText(label, "A document's label"), text: requireText(text, "A document") }),
    user: (text) => add({ kind: "user", text: requireText(text, "A user message") }),
    assistant: (text) =>
      add({ kind: "assistant", blocks: [{ type: "text", text: requireText(text, "An assistant message") }] }),
    toolResult: (id, content, isError = false) =>
      add({
        kind: "toolResult",
        id: requireText(id, "A tool call's id"),
        text: requireText(content, "A tool result"),
        isError: Boolean(isError),
      }),
    cacheBreakpoint: (ttl = "5m") => add({ kind: "cacheBreakpoint", ttl: requireTtl(ttl) }),
    digest: (options) => digestOf(requestFor(scope, thread, checkOptions(options))),
    estimateTokens: () => estimateTokens(thread),

    prompt: outsideStep(caller, "context.prompt", async (options?: object) => {
      const { thread: next, ...reply } = await answer(caller, thread, checkOptions(options));
      return { ...reply, context: contextOf(caller, next) };
    }) as Context["prompt"],
    respond: outsideStep(caller, "context.respond", async (options) => {
      const { response, thread: next } = await respond(scope, thread, checkOptions(options));
      return { response, context: contextOf(caller, next) };
    }),
    compact: outsideStep(caller, "context.compact", async (options) => {
      const next = await compact(scope, thread, options);
      return next === thread ? context : contextOf(caller, next);
    }),
  });
  return context;
}
