// What a context holds: a list of segments that shares its start with the contexts it was built from. Adding a
// segment and recording a request both cost only what is new, so a long dialogue stores and replays in linear time.
import type { Block, ChatMessage, Ttl } from "../../../protocol/models.ts";
import type { Scope } from "../../scope.ts";
import { describeTool, type Tool, withTools } from "./tools.ts";

/** One builder's contribution. */
export type Segment =
  | { kind: "system" | "user" | "summary"; text: string }
  | { kind: "doc"; label: string; text: string }
  | { kind: "toolResult"; id: string; text: string; isError: boolean }
  | { kind: "assistant"; blocks: Block[] }
  | { kind: "tools"; tools: Tool[] }
  | { kind: "cacheBreakpoint"; ttl: Ttl };

export interface Thread {
  /** Absent, like `last`, from the empty thread. */
  readonly before?: Thread;
  readonly last?: Segment;
  readonly tools: readonly Tool[];
  readonly chars: number;
  readonly messages: number;
  /** Set once the journal holds all of this thread: the number by which later requests refer to it. */
  recordedAs?: number;
}

export const EMPTY_THREAD: Thread = Object.freeze({ tools: Object.freeze([]), chars: 0, messages: 0 });

export function append(before: Thread, last: Segment): Thread {
  return {
    before,
    last,
    tools: last.kind === "tools" ? withTools(before.tools, last.tools) : before.tools,
    chars: before.chars + charsOf(last),
    messages: before.messages + (messageFrom(last) ? 1 : 0),
  };
}

function charsOf(segment: Segment): number {
  switch (segment.kind) {
    case "cacheBreakpoint":
      return 0;
    case "tools":
      return JSON.stringify(segment.tools.map(describeTool)).length;
    case "assistant":
      return segment.blocks.reduce(
        (sum, block) => sum + (block.type === "text" ? block.text : block.name + JSON.stringify(block.input)).length,
        0,
      );
    default:
      return segment.text.length;
  }
}

/** The message that a segment is sent as, if it is one. */
export function messageFrom(segment: Segment): ChatMessage | undefined {
  switch (segment.kind) {
    case "user":
      return { role: "user", text: segment.text };
    case "doc":
      return { role: "user", text: `<document label="${segment.label}">\n${segment.text}\n</document>` };
    case "summary":
      return { role: "user", text: `<conversation-summary>\n${segment.text}\n</conversation-summary>` };
    case "assistant":
      return { role: "assistant", blocks: segment.blocks };
    case "toolResult":
      return { role: "tool", id: segment.id, text: segment.text, isError: segment.isError };
    default:
      return undefined;
  }
}

type Link = Thread & { before: Thread; last: Segment };

/** The links of a thread, oldest first, going back no further than the first that `stop` accepts. */
export function linksOf(thread: Thread, stop?: (link: Thread) => boolean): Link[] {
  const links: Link[] = [];
  for (let link = thread; link.before && !stop?.(link); link = link.before) links.push(link as Link);
  return links.reverse();
}

const ledgerOfRun = (): { segments: number; latest: Thread } => ({ segments: 0, latest: EMPTY_THREAD });
const isRecorded = (link: Thread): boolean => link.recordedAs !== undefined;
const recordOf = (segment: Segment): Segment | object =>
  segment.kind === "tools" ? { kind: "tools", tools: segment.tools.map(describeTool) } : segment;

/** Notes that all of `thread` follows from the journal, as a reply or a summary does. */
export function markRecorded(scope: Scope, thread: Thread): Thread {
  const ledger = scope.perRun(ledgerOfRun);
  for (const link of linksOf(thread, isRecorded)) link.recordedAs = ++ledger.segments;
  return thread;
}

/**
 * What a call must record for the journal to hold all of `thread`: the segments that are new, and in `after` the
 * number of the recorded thread that they extend. A lone user message is shown as `text`.
 */
export function recordNew(scope: Scope, thread: Thread): object {
  const ledger = scope.perRun(ledgerOfRun);
  if (!linksOf(thread, isRecorded)[0]?.before.before) adoptSharedStart(thread, ledger.latest);
  const links = linksOf(thread, isRecorded);
  const after = (links[0]?.before ?? thread).recordedAs;
  ledger.latest = markRecorded(scope, thread);
  const segments = links.map((link) => link.last);
  if (segments.length === 1 && segments[0]?.kind === "user") return { after, text: segments[0].text };
  return { after, segments: segments.map(recordOf) };
}

/** A program that builds its context afresh for each turn would otherwise record its whole history each time. */
function adoptSharedStart(thread: Thread, latest: Thread): void {
  const links = linksOf(thread, isRecorded).slice(0, -1);
  if (links.length === 0) return;
  const known = linksOf(latest);
  for (const [index, link] of links.entries()) {
    const twin = known[index];
    if (!twin || JSON.stringify(recordOf(twin.last)) !== JSON.stringify(recordOf(link.last))) return;
    link.recordedAs = twin.recordedAs;
  }
}
