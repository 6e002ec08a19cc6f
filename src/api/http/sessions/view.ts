// A run in the words of the session routes.
import type { ActorView, Control } from "../../../control/control.ts";
import type { ActorRecord } from "../../../protocol/actor.ts";
import type { Json } from "../../../protocol/json.ts";
import { finishedCalls, pendingPrompt, signalWait } from "../../../protocol/outcome.ts";
import { isoTime } from "../../../records/manifest.ts";

export type SessionStatus = "running" | "paused" | "awaitingapproval" | "completed" | "failed" | "cancelled";

export const CANCEL_REASON = "session cancelled";

/** The control service's name for a session, by its id or run id. */
export const sessionTarget = (id: string): string => `session:${id}`;

export const sessionIdOf = (run: ActorRecord): string => run.session?.id ?? run.id;

export function sessionStatus(run: ActorRecord): SessionStatus {
  switch (run.status) {
    case "stopped":
      return "cancelled";
    case "restarting":
      return "running";
    case "waiting":
      return signalWait(run) ? "paused" : "running";
    case "paused":
      return run.questions[0]?.kind === "approval" ? "awaitingapproval" : "paused";
    default:
      return run.status;
  }
}

export function errorOf(run: ActorRecord): string | null {
  if (run.status === "stopped") return run.error ?? CANCEL_REASON;
  return run.status === "failed" ? (run.error ?? "failed") : null;
}

/** What a session is paused on: its first question, and its first wait for a signal. */
export function pendingFields(run: ActorRecord) {
  const status = sessionStatus(run);
  const question = run.status === "paused" ? run.questions[0] : undefined;
  const wait = status === "paused" ? signalWait(run) : undefined;
  return {
    pending_seq: status === "paused" ? ((question?.seq || wait?.seq) ?? null) : null,
    pending_prompt: status === "paused" && question ? (pendingPrompt(run) ?? null) : null,
    pending_details: question?.kind === "input" ? (question.details ?? null) : null,
    pending_signal_name: wait?.names?.[0] ?? null,
    pending_signal_names: wait?.names ?? [],
    pending_signal_deadline: wait?.deadline === undefined ? null : isoTime(wait.deadline),
    pending_approval:
      question?.kind === "approval" ? { target: question.target, args: question.args, reason: question.reason } : null,
  };
}

/** `input` saves a read, for a caller that has it. */
export async function sessionView(control: Control, run: ActorView, input?: Json) {
  const target = run.id;
  return {
    id: sessionIdOf(run),
    run_id: run.id,
    status: sessionStatus(run),
    input: input === undefined ? await control.input({ target }) : input,
    output: run.status === "completed" ? (run.output ?? null) : null,
    error: errorOf(run),
    call_count: run.spawned ? await control.countCalls({ target }) : finishedCalls(run),
    ...pendingFields(run),
    policy_profile: run.session?.profile ?? null,
  };
}

export function sessionSummary(run: ActorRecord) {
  const { pending_prompt, pending_signal_name, pending_signal_names } = pendingFields(run);
  return {
    id: sessionIdOf(run),
    run_id: run.id,
    status: sessionStatus(run),
    error: errorOf(run),
    created_at: isoTime(run.createdAt),
    pending_prompt,
    pending_signal_name,
    pending_signal_names,
  };
}
