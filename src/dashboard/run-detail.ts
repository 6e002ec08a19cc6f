// One run as the dashboard draws it: its actors, and its journals as spans of time.
import type { Control } from "../control/control.ts";
import { isSettled } from "../protocol/actor.ts";
import type { Call, Note, Result } from "../protocol/journal.ts";
import { isObject, type Json } from "../protocol/json.ts";
import { type ActorImage, actorsOf, beginOf } from "../records/image.ts";
import { Recorder } from "../records/index.ts";
import { type FinishedCall, resultOf } from "../records/record.ts";
import { actorRow, clipped, shown, spendOf, tokensOf } from "./rows.ts";
import type { RunDetail, Span, SpanDetail } from "./shapes.ts";

const SHOWN_SPANS = 200;
const SHOWN_ACTORS = 200;
const SHOWN_CONSOLE_LINES = 200;
const SUMMARY_CHARACTERS = 120;

/** The arguments that say most about a call, best first. */
const TELLING_ARGUMENTS = [
  "url",
  "name",
  "names",
  "message",
  "label",
  "prompt",
  "text",
  "path",
  "source",
  "key",
  "model",
];

const WAITS = new Set(["signal", "signal_any", "receive", "input", "join_actor", "join_agent"]);

interface Item {
  key: string;
  actorId: string;
  entry: Call | Note;
  startMs: number;
  /** It is held up by a question to a person. */
  asking?: boolean;
  result?: Result;
  endMs?: number | undefined;
  abandoned?: boolean;
}

export interface DetailRequest {
  target: string;
  /** How many of the newest spans to leave out. */
  skip: number;
  /** The key of the span to give in full. */
  span: string | undefined;
}

export async function runDetail(control: Control, { target, skip, span }: DetailRequest): Promise<RunDetail> {
  const actor = await control.get({ target });
  const family = actorsOf(await control.export({ target: actor.id }));
  const own = family.filter(({ record }) => record.id === actor.id);
  const items = (actor.id === actor.root ? family : own).flatMap(itemsOf).sort((a, b) => a.startMs - b.startMs);
  const end = Math.max(0, items.length - skip);
  const start = Math.max(0, end - SHOWN_SPANS);
  const window = items.slice(start, end);
  const inWindow = new Set(window.map(({ actorId }) => actorId));
  const entries = own[0]?.entries ?? [];
  const begin = actor.kind === "supervisor" ? undefined : beginOf(entries);
  const selected = items.find(({ key }) => key === span);
  return {
    now: Date.now(),
    actor: actorRow(actor, actor.node),
    family: family
      .filter(({ record }, index) => index < SHOWN_ACTORS || inWindow.has(record.id))
      .map(({ record }) => actorRow(record, actor.node)),
    familySize: family.length,
    spend: spendOf((actor.id === actor.root ? family : own).map(({ record }) => record)),
    model: actor.model,
    input: begin && shown(begin.input),
    output: actor.output === undefined ? undefined : shown(actor.output),
    spans: window.map(spanOf),
    earlier: start,
    later: items.length - end,
    windowSize: SHOWN_SPANS,
    selected: selected && detailOf(selected),
    console: entries
      .filter((entry) => entry.is === "print")
      .slice(-SHOWN_CONSOLE_LINES)
      .map(({ at, level, text }) => ({ at, level, text: clipped(text, 2000) })),
  };
}

function itemsOf({ record, entries }: ActorImage): Item[] {
  const recorder = new Recorder();
  const finished = new Map<Call, FinishedCall>(recorder.take(entries).map((call) => [call.call[1], call]));
  const standing = new Set([...recorder.finished().map(({ call }) => call[1]), ...recorder.pending()]);
  const asking = new Set(record.questions.map(({ seq }) => seq));
  // A call that is made again after a rewind has the program's old clock, so it is drawn from the restart.
  let clockMs = 0;
  return entries.flatMap((entry, position): Item | [] => {
    clockMs = Math.max(clockMs, entry.at);
    if (entry.is !== "note" && entry.is !== "call") return [];
    const item = { key: `${record.ordinal}.${position}`, actorId: record.id, entry, startMs: clockMs };
    if (entry.is === "note") return { ...item, endMs: clockMs };
    const abandoned = !standing.has(entry);
    const call = finished.get(entry);
    if (call) return { ...item, abandoned, result: resultOf(call), endMs: Math.max(clockMs, call.end[1].at) };
    if (abandoned) return { ...item, abandoned, endMs: clockMs };
    return { ...item, asking: asking.has(entry.seq), endMs: isSettled(record.status) ? record.since : undefined };
  });
}

function spanOf({ key, actorId, entry, result, startMs, endMs, asking, abandoned }: Item): Span {
  const span = { key, actorId, startMs, endMs };
  if (entry.is === "note") {
    return {
      ...span,
      fn: "event",
      summary: clipped(entry.text.replace("JavaScript exception: ", ""), SUMMARY_CHARACTERS),
    };
  }
  const usage = result?.usage;
  return {
    ...span,
    seq: entry.seq,
    fn: entry.fn,
    summary: clipped(summaryOf(entry.args), SUMMARY_CHARACTERS),
    nested: entry.parent !== undefined,
    waits: asking || WAITS.has(entry.fn),
    encloses: entry.encloses,
    failed: result?.error !== undefined,
    abandoned,
    spend: usage && { usd: usage.costUsd ?? 0, tokens: tokensOf(usage), unpriced: usage.costUsd === undefined },
  };
}

function summaryOf(args: Json): string {
  if (!isObject(args)) return "";
  const telling = TELLING_ARGUMENTS.map((name) => args[name]).find((value) => value && !isObject(value));
  const words = [args.method ?? args.action, Array.isArray(telling) ? telling.join(", ") : telling];
  return words.filter((word) => typeof word === "string").join(" ");
}

function detailOf({ key, entry, result }: Item): SpanDetail {
  return {
    key,
    args: shown(entry.is === "note" ? entry.text : entry.args),
    result: result?.value === undefined ? undefined : shown(result.value),
    error: result?.error && clipped(result.error),
  };
}
