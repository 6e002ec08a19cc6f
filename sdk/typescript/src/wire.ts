// The JSON that the server speaks. Times are RFC 3339, in UTC.

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export type SessionStatus = "running" | "paused" | "awaitingapproval" | "completed" | "failed" | "cancelled";

/** Tightens the server's policy for one session: `untrusted` denies gated calls, `supervised` asks for each. */
export type PolicyProfile = "untrusted" | "supervised";

export interface TokenUsage {
  input_tokens: number;
  output_tokens: number;
  cache_creation_tokens?: number;
  cache_read_tokens?: number;
}

/** One host call of a run, with its outcome. */
export interface CallRecord {
  seq: number;
  /** The enclosing call. */
  parent_seq?: number;
  function: string;
  args: Json;
  result: Json;
  duration_ms: number;
  timestamp: string;
  token_usage?: TokenUsage;
  error?: string;
  /** Opaque. Keep it with the record, so that a replay has the same order, clock and random numbers. */
  replay?: string;
}

export interface PendingCall {
  id: string;
  seq: number;
  kind: string;
  function?: string;
  args: Json;
  created_at: string;
}

export interface SnapshotManifest {
  run_id: string;
  call_log_len: number;
  created_at: string;
  default_model?: string;
  abi: { typescript_runtime: number; engine_fork: string; engine_version: string };
  snapshot_file: string | null;
  policy: { typescript_imports: string; date: string; random: string; deterministic_seed: string };
  entry: { path: string; hash: string };
  modules: { path: string; hash: string }[];
  pending: PendingCall | null;
}

export interface PendingApproval {
  target: string;
  args: Json;
  reason: string | null;
}

export interface SignalWait {
  pending_seq: number | null;
  pending_signal_name: string | null;
  pending_signal_names: string[];
  pending_signal_deadline: string | null;
}

export interface SessionView extends SignalWait {
  id: string;
  run_id: string;
  status: SessionStatus;
  input: Json;
  output: Json;
  error: string | null;
  call_count: number;
  pending_prompt: string | null;
  pending_details: string | null;
  pending_approval: PendingApproval | null;
  policy_profile: PolicyProfile | null;
}

export type SessionSummary = { created_at: string } & Pick<
  SessionView,
  "id" | "run_id" | "status" | "error" | "pending_prompt" | "pending_signal_name" | "pending_signal_names"
>;

export interface CheckpointBody extends Pick<SessionView, "id" | "run_id" | "status" | "input"> {
  call_log: CallRecord[];
  snapshot_manifest: SnapshotManifest;
}

/** By convention, who a signal is from. */
export type SignalSender = { kind: "human" | "agent"; id: string; runId?: string };

/** A signal that is on disk, for a session that was not paused on it or that is being streamed. */
export interface SignalQueued {
  id: string;
  status: "queued" | "delivered_live";
  name: string;
  delivery_seq: number;
}

export interface Cancelled {
  id: string;
  status: "cancelled";
  /** Whether it was executing or being streamed. */
  active: boolean;
  attempt_number: number | null;
  reason: string;
  compensation?:
    | {
        ran: true;
        outcomes: { name: string; agent: string; run_id: string | null; error: string | null }[];
        failed: number;
      }
    | { ran: false; note?: string; error?: string };
}

export type DetachedStatus = "running" | "hibernating" | "paused" | "completed" | "failed" | "stopped";

export interface Holdings {
  run_id: string;
  status_hint: "completed" | "paused" | "failed" | "unstarted" | "unknown";
  pending: PendingCall | null;
  signal_inbox: { queued: number; names: string[] };
  host_promises_pending: number;
  actors: { pid: string; name: string | null; source: string; settled: boolean; spawned_at_seq: number }[];
  detached_agents: {
    name: string;
    run_id: string;
    spawned_at_seq: number;
    status: DetachedStatus;
    waiting_for: string[] | null;
    deadline: string | null;
  }[];
  branches: { [key: string]: Json }[];
  compensations: { registered: number; rolled_back: boolean };
  session: Pick<SessionView, "id" | "status" | "pending_prompt" | "pending_signal_names" | "pending_signal_deadline">;
}

export interface DetachedAgent {
  name: string;
  runId: string;
  status: DetachedStatus;
  restarts: number;
  output: Json;
  error: string | null;
  waitingFor: string[] | null;
  deadline: string | null;
}

export interface DetachedAgentEntry {
  name: string;
  run_id: string;
  descriptor: Pick<DetachedAgent, "name" | "status" | "restarts" | "output" | "error"> & {
    run_id: string;
    source: string;
    input: Json;
    restart: "never" | "clean" | "resume";
    max_restarts: number;
    backoff_ms: number;
    model: string;
    listen: { names: string[]; deadline: string | null } | null;
    created_at: string;
    updated_at: string;
  };
}

export interface Recipe {
  name: string;
  agent: string;
  schedule: string | null;
  description: string | null;
}

type PromptFields = { stream_id: string; seq: number; prompt_type: string | null };

export type DoneEvent = { type: "done"; id: string } & (
  | { status: "completed"; output: Json }
  | { status: "failed" | "cancelled"; error: string }
  | ({ status: "paused"; pending_prompt?: string; pending_details?: string | null } & Partial<SignalWait>)
  | { status: "awaiting_approval"; pending_approval: PendingApproval }
  | { status: "running" }
);

export type StreamEvent = {
  attempt_number?: number;
  /** Give it to `attach` to go on after this event. It is not enumerable. */
  readonly eventId?: string;
} & (
  | { type: "call"; record: CallRecord }
  | ({ type: "prompt_start"; model: string } & PromptFields)
  | ({ type: "prompt_delta"; delta: string } & PromptFields)
  | ({ type: "prompt_end"; error: string | null } & PromptFields)
  | ({ type: "paused"; id: string; status: "paused" } & SignalWait)
  | DoneEvent
);
