// Replaces a thread's older messages with a model's summary of them.
import { type ChatMessage, textOf } from "../../../protocol/models.ts";
import type { Scope } from "../../scope.ts";
import type { CompactOptions } from "../../types/models.ts";
import { checkOptions, requireTtl } from "./request.ts";
import { append, EMPTY_THREAD, linksOf, markRecorded, messageFrom, type Segment, type Thread } from "./thread.ts";
import { blocksOf, modelTurn } from "./turns.ts";

const CHARS_PER_TOKEN = 4;

const INSTRUCTIONS =
  "Summarise the conversation that you are given, for an assistant that will carry it on without seeing it. " +
  "Keep every fact, decision, constraint, name, number, tool result and open question. Reply with the summary alone.";

export const estimateTokens = (thread: Thread): number => Math.ceil(thread.chars / CHARS_PER_TOKEN);

/** A document is reference material, not a turn of the dialogue. */
const isTurn = ({ kind }: Segment): boolean =>
  kind === "user" || kind === "assistant" || kind === "toolResult" || kind === "summary";

/** Resolves `thread` itself if there is nothing to do. */
export async function compact(scope: Scope, thread: Thread, options: CompactOptions = {}): Promise<Thread> {
  const { budgetTokens, model, maxTokens, cache } = options;
  const keepTurns = options.keepTurns ?? 2;
  const ttl = requireTtl(options.ttl ?? "5m");
  if (!Number.isInteger(keepTurns) || keepTurns < 0) throw new TypeError("`keepTurns` must be a whole number");
  if (budgetTokens != null && estimateTokens(thread) <= budgetTokens) return thread;

  const links = linksOf(thread);
  const segments = links.map((link) => link.last);
  const turns = segments.flatMap((segment, index) => (isTurn(segment) ? [index] : []));
  const olderCount = countOlderTurns(segments.filter(isTurn), keepTurns);
  if (olderCount <= 0) return thread;
  const first = turns[0] as number;
  const cut = (turns[olderCount - 1] as number) + 1;
  const older = segments.slice(first, cut);

  const transcript = () =>
    append(EMPTY_THREAD, {
      kind: "user",
      text: older
        .flatMap((segment) => messageFrom(segment) ?? [])
        .map(render)
        .join("\n\n"),
    });
  const result = await modelTurn(
    scope,
    thread,
    checkOptions({ model, maxTokens, cache, system: options.instructions ?? INSTRUCTIONS }),
    {
      repeated: true,
      derived: { args: { compact: olderCount, system: options.instructions }, thread: transcript },
    },
  );
  const summary = textOf(blocksOf(result));
  if (summary.trim() === "") throw new Error("compact: the model's summary is blank, so the context was left as it is");

  // System texts and tools that were added between the older turns still apply.
  const rest: Segment[] = [
    ...older.filter(({ kind }) => kind === "system" || kind === "tools"),
    { kind: "summary", text: summary },
    { kind: "cacheBreakpoint", ttl },
    ...segments.slice(cut),
  ];
  return markRecorded(scope, rest.reduce(append, links[first]?.before ?? EMPTY_THREAD));
}

/** All but the last `keepTurns`, and fewer where that would part a tool call from its result, or its result to come. */
function countOlderTurns(turns: Segment[], keepTurns: number): number {
  const unanswered = new Set<string>();
  let count = 0;
  for (const [index, turn] of turns.slice(0, Math.max(turns.length - keepTurns, 0)).entries()) {
    if (turn.kind === "toolResult") unanswered.delete(turn.id);
    if (turn.kind === "assistant") {
      unanswered.clear();
      for (const block of turn.blocks) if (block.type === "tool_use") unanswered.add(block.id);
    }
    if (unanswered.size === 0) count = index + 1;
  }
  return count;
}

function render(message: ChatMessage): string {
  if (message.role === "user") return `User: ${message.text}`;
  if (message.role === "tool") return `${message.isError ? "Tool error" : "Tool result"}: ${message.text}`;
  const parts = message.blocks.map((block) =>
    block.type === "text" ? block.text : `[calls ${block.name} with ${JSON.stringify(block.input)}]`,
  );
  return `Assistant: ${parts.join("\n")}`;
}
