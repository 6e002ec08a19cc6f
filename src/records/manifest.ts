import { type ActorRecord, isSettled, type RunImage, runSeq } from "../protocol/actor.ts";
import { JOURNAL_VERSION } from "../protocol/journal.ts";
import type { Json } from "../protocol/json.ts";
import { actorsOf, beginOf, programOf, rootOf, settingsOf } from "./image.ts";
import { RunRecorder } from "./recorder.ts";

export interface PendingCall {
  id: string;
  seq: number;
  kind: string;
  function: string;
  args: Json;
  created_at: string;
}

export const isoTime = (atMs: number): string => new Date(atMs).toISOString();

/** The call that an unfinished run is held up by: a question for a person if there is one, else the root's oldest. */
export function pendingOf(image: RunImage, recorders = new RunRecorder(image)): PendingCall | null {
  const root = rootOf(image).record;
  if (isSettled(root.status)) return null;
  const actor = actorsOf(image).find(({ record }) => record.questions.length > 0)?.record ?? root;
  const [question] = actor.questions;
  const pending = recorders.of(actor).pending();
  const call = pending.find(({ seq, encloses }) => (question ? seq === question.seq : !encloses));
  if (!call) return null;
  const seq = runSeq(actor, call.seq);
  return {
    id: question?.id ?? `${root.id}:${seq}`,
    seq,
    kind: kindOf(call.fn, actor),
    function: call.fn,
    args: call.args,
    created_at: isoTime(call.at),
  };
}

function kindOf(fn: string, { questions: [question] }: ActorRecord): string {
  if (question) return question.kind === "approval" ? "policy_approval" : question.kind;
  return fn === "signal_any" ? "signal" : fn;
}

export function snapshotManifestOf(image: RunImage) {
  const { record, entries } = rootOf(image);
  const recorders = new RunRecorder(image);
  const { files } = programOf(image, record.program);
  return {
    run_id: record.id,
    call_log_len: recorders.count(),
    created_at: isoTime(record.createdAt),
    default_model: settingsOf(image, record).model,
    abi: { typescript_runtime: JOURNAL_VERSION, engine_fork: "v8", engine_version: process.versions.v8 },
    snapshot_file: null,
    policy: {
      typescript_imports: "node",
      date: "recorded",
      random: "seeded",
      deterministic_seed: beginOf(entries)?.seed ?? null,
    },
    entry: { path: record.source, hash: files[record.source] ?? record.program },
    modules: Object.entries(files).map(([path, hash]) => ({ path, hash })),
    pending: pendingOf(image, recorders),
  };
}

export type SnapshotManifest = ReturnType<typeof snapshotManifestOf>;
