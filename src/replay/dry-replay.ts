// Replays a journal against some code, performing nothing, to learn whether the two agree.
import { isDeepStrictEqual } from "node:util";
import { ChidoriError } from "../errors.ts";
import type { GuestSpec, Report } from "../protocol/activation.ts";
import { applyRewinds, type Call, type End, type Entry, isEvent, type Outcome } from "../protocol/journal.ts";
import type { Json } from "../protocol/json.ts";
import type { ObjectReader } from "../protocol/program.ts";
import { resultOf } from "../records/record.ts";
import { Recorder } from "../records/recorder.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

export interface ShownCall {
  function: string;
  args: Json;
  result: Json;
  error: string | null;
}

/** The first thing that a replay did otherwise than its journal. `message` starts with `Replay divergence`. */
export type Difference = { message: string } & (
  | { kind: "changed_call"; at_seq: number; expected: ShownCall; got: ShownCall }
  | { kind: "missing_call"; at_seq: number; expected: ShownCall }
  | { kind: "extra_call"; at_seq: number; got: ShownCall }
  | { kind: "output_changed"; expected: Json; got: Json }
);

export interface DryReplay {
  /** Absent if the code agrees with the journal. */
  difference?: Difference;
  /** Set if the handler ran to its end. */
  end?: End;
  /** How many finished calls the journal holds. */
  calls: number;
}

export interface DryReplayRequest {
  sandbox: Sandbox;
  spec: GuestSpec;
  objects: ObjectReader;
  /** One actor's journal. Rewinds are applied here. */
  entries: readonly Entry[];
  /**
   * Also require that the code does no more than the journal holds: no further call, the same outcome of each
   * enclosing call, and the same end. Without this, it is enough that the code can carry the journal on.
   */
  exact?: boolean;
}

/** The sandbox ends a run that is at fault after a few losses, so more than this means that it cannot run any. */
const MOST_LOSSES = 8;

export async function dryReplay(request: DryReplayRequest): Promise<DryReplay> {
  const { standing } = applyRewinds(request.entries);
  const recorder = new Recorder();
  const outcomes = new Map(recorder.take(standing).map((finished) => [finished.call[1].seq, resultOf(finished)]));
  const calls = new Map(standing.filter((entry) => entry.is === "call").map((call) => [call.seq, call]));
  const report = await activate(request, standing, [...calls.values()]);

  const recorded = (seq: number) => show(calls.get(seq), outcomes.get(seq));
  const differences: (Difference & { at_seq: number })[] = [];
  if (report.divergence) {
    const { kind, seq: at_seq, got, message } = report.divergence;
    const expected = recorded(at_seq);
    differences.push(
      kind === "missing_call"
        ? { kind, at_seq, expected, message }
        : { kind, at_seq, expected, got: show(got), message },
    );
  }
  for (const entry of request.exact ? report.entries : []) {
    if (entry.is === "print") continue;
    const at_seq = entry.seq;
    const prefix = `Replay divergence at seq ${at_seq}:`;
    if (entry.is === "call") {
      const message = `${prefix} the program made a live \`${entry.fn}\` call, which is not in the recording.`;
      differences.push({ kind: "extra_call", at_seq, got: show(entry, entry.outcome), message });
    } else if (outcomes.has(at_seq) && !sameOutcome(outcomes.get(at_seq) ?? {}, entry)) {
      const expected = recorded(at_seq);
      const message = `${prefix} \`${expected.function}\` gave another result than the recorded one.`;
      differences.push({ kind: "changed_call", at_seq, expected, got: show(calls.get(at_seq), entry), message });
    }
  }
  const [first] = differences.sort((a, b) => a.at_seq - b.at_seq);
  const end = standing.findLast((entry) => entry.is === "end");
  const difference = first ?? compareEnds(end, report.end, request.exact, calls.size);
  return { difference, end: report.end, calls: outcomes.size };
}

async function activate(
  { sandbox, spec, objects }: DryReplayRequest,
  standing: Entry[],
  calls: Call[],
): Promise<Report> {
  const events = standing.filter(isEvent);
  for (let losses = 0; losses < MOST_LOSSES; losses++) {
    const guest = sandbox.open(spec, objects);
    try {
      // Returns are left out, so that the guest reports each one afresh.
      const report = await guest.activate({ events, recorded: calls, replayed: events.length });
      if (report !== "lost") return report;
    } finally {
      guest.close();
    }
  }
  throw new ChidoriError("UNAVAILABLE", "The replay kept losing its executor.", "Try again.");
}

function compareEnds(
  expected: End | undefined,
  got: End | undefined,
  exact = false,
  calls: number,
): Difference | undefined {
  const changed = (message: string): Difference => ({
    kind: "output_changed",
    expected: expected?.value ?? null,
    got: got?.value ?? null,
    message: `Replay divergence after seq ${calls}: ${message}`,
  });
  if (got?.error !== undefined && expected?.error === undefined) return changed(`the program now fails. ${got.error}`);
  if (!exact || !expected) return undefined;
  if (!got) return changed("the program paused, waiting for something that is not in the recording.");
  return sameOutcome(expected, got) ? undefined : changed("the output differs from the recorded output.");
}

/** Error texts hold stack frames, which move when a file is saved another way, so only the first line counts. */
export function sameOutcome(a: Outcome, b: Outcome): boolean {
  const [errorA, errorB] = [a, b].map(({ error }) => error?.split("\n", 1)[0]);
  return errorA === errorB && isDeepStrictEqual(a.value ?? null, b.value ?? null);
}

function show(call: { fn: string; args: Json } | undefined, outcome: Outcome = {}): ShownCall {
  const { value = null, error = null } = outcome;
  return { function: call?.fn ?? "", args: call?.args ?? null, result: value, error };
}
