import { type ActorRecord, isSettled, pidOf, type RunImage, runSeq } from "../../src/protocol/actor.ts";
import { isObject } from "../../src/protocol/json.ts";
import { actorsOf, rootOf } from "../../src/records/image.ts";
import { type FinishedCall, resultOf } from "../../src/records/record.ts";
import { type Recorder, RunRecorder, recordsOf } from "../../src/records/recorder.ts";
import { spendingOf } from "../../src/records/spending.ts";
import { oneLine, print } from "../support/output.ts";
import { type Cell, formatRows, statusCell } from "../support/table.ts";
import { type DirFlag, loadRun } from "./locate.ts";
import { costText, tokensText, totalsLines } from "./totals.ts";

const ARGS_WIDTH = 100;
const MAIL_FUNCTIONS = new Set(["signal", "signal_any", "poll_signal", "receive"]);

export async function trace(runId: string, flags: DirFlag): Promise<void> {
  const image = await loadRun(runId, flags);
  const root = rootOf(image).record;
  const actors = actorsOf(image).map(({ record }) => record);
  const recorders = new RunRecorder(image);
  const lines = [
    `Run: ${root.id}`,
    `Calls: ${recorders.count()}`,
    `Status: ${root.status}${root.error ? `: ${oneLine(root.error.split("\n")[0] ?? "")}` : ""}`,
    "",
    ...formatRows(actors.flatMap((actor) => callRows(actor, recorders.of(actor)))),
    ...(actors.length > 1 ? ["", "Actors:", ...formatRows(treeRows(root, actors))] : []),
    "",
    ...actors.flatMap((actor) =>
      actor.denials ? `Denied: ${actor.denials.count} in ${nameOf(actor)}, last ${oneLine(actor.denials.last)}` : [],
    ),
    ...totalsLines(spendingOf(actors), root.updatedAt - root.createdAt),
  ];
  print(lines.join("\n"));
}

/** What `run --trace` prints. */
export function callLogOf(image: RunImage) {
  const root = rootOf(image).record;
  const totals = spendingOf(image.actors.map(({ record }) => record));
  return {
    run_id: root.id,
    calls: recordsOf(image).map(({ replay: _, ...record }) => record),
    total_input_tokens: totals.inputTokens,
    total_output_tokens: totals.outputTokens,
    total_cost_usd: totals.unpricedCalls > 0 ? null : totals.costUsd,
    total_duration_ms: root.updatedAt - root.createdAt,
  };
}

function nameOf(actor: ActorRecord): string {
  if (actor.id === actor.root) return "main";
  if (actor.kind === "branch") return `branch ${actor.name}`;
  return actor.name ? `${actor.name} (${pidOf(actor)})` : pidOf(actor);
}

function callRows(actor: ActorRecord, recorder: Recorder): Cell[][] {
  const abandoned = new Set(recorder.abandoned());
  const owner = nameOf(actor);
  const finished = [...recorder.finished(), ...abandoned]
    .sort(({ call: a }, { call: b }) => a[1].seq - b[1].seq || a[0] - b[0])
    .map((finished) => {
      const { seq, fn, at } = finished.call[1];
      const detail = `${abandoned.has(finished) ? "[abandoned] " : ""}${detailOf(finished)}`;
      return [owner, `#${runSeq(actor, seq)}`, `${Math.round(finished.end[1].at - at)}ms`, fn, detail];
    });
  const state = isSettled(actor.status) ? "unfinished" : "pending";
  const pending = recorder
    .pending()
    .map(({ seq, fn, args }) => [owner, `#${runSeq(actor, seq)}`, "", fn, `[${state}] ${short(args)}`]);
  return [...finished, ...pending];
}

const short = (value: unknown): string => oneLine(JSON.stringify(value ?? null), ARGS_WIDTH);

function detailOf(finished: FinishedCall): string {
  const { fn, args, parent } = finished.call[1];
  const { value, error, usage } = resultOf(finished);
  const message = MAIL_FUNCTIONS.has(fn) && isObject(value) ? value : undefined;
  const sender = isObject(message?.from) ? `${message.from.kind}:${message.from.id}` : short(message?.from);
  const parts = [
    short(args),
    parent !== undefined && `in #${parent}`,
    usage && `[${tokensText(usage)}]`,
    message && (message.timedOut ? "timed out" : `${message.name} from ${sender}: ${short(message.payload)}`),
    error !== undefined && `ERROR: ${oneLine(error, 300)}`,
  ];
  return parts.filter(Boolean).join("  ");
}

function treeRows(root: ActorRecord, actors: ActorRecord[]): Cell[][] {
  const children = Map.groupBy(actors, ({ parent }) => parent);
  const rows: Cell[][] = [];
  // Actors can be nested deeper than the stack.
  const stack = [{ actor: root, depth: 0 }];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { actor, depth } = next;
    const totals = spendingOf([actor]);
    const spent = totals.calls > 0 ? [tokensText(totals), costText(totals)] : [];
    const restarts = actor.restarts > 0 ? [`${actor.restarts} restarts`] : [];
    rows.push([
      `${"  ".repeat(Math.min(depth, 40) + 1)}${nameOf(actor)}`,
      statusCell(actor.status),
      actor.source,
      ...spent,
      ...restarts,
    ]);
    for (const child of children.get(actor.id)?.toReversed() ?? []) stack.push({ actor: child, depth: depth + 1 });
  }
  return rows;
}
