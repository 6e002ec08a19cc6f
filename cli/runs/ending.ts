// How a command reports where a run got to.
import type { ActorView, Control } from "../../src/control/control.ts";
import { type ActorRecord, isSettled } from "../../src/protocol/actor.ts";
import { pendingPrompt, waitingFor } from "../../src/protocol/outcome.ts";
import { oneLine, printError, printJson, say } from "../support/output.ts";
import { EXIT } from "../support/program.ts";
import { printEvent } from "./progress.ts";

export const failureOf = (view: ActorView): string => view.error ?? "The run was cancelled.";

/** Prints the output, the failure or the pause, and sets the exit code. No `view` means that it was interrupted. */
export async function reportEnding(
  control: Control,
  runId: string,
  view: ActorView | undefined,
  stream = false,
): Promise<void> {
  const done = (fields: object) => stream && printEvent({ type: "done", run_id: runId, ...fields });
  if (!view) {
    say(`\nInterrupted. Carry on with: chidori resume ${runId}`);
    process.exitCode = EXIT.interrupted;
  } else if (view.status === "completed") {
    if (!stream) printJson(view.output);
    done({ status: "completed", output: view.output ?? null });
  } else if (isSettled(view.status)) {
    printError(failureOf(view));
    done({ status: "failed", error: failureOf(view) });
    process.exitCode = EXIT.failure;
  } else {
    await explainPause(control, runId);
    done({ status: "paused", pending_signal: waitingFor(view) });
  }
}

export async function explainPause(control: Control, runId: string): Promise<void> {
  const { actors } = await control.export({ target: runId });
  const waiting = actors
    .map(({ record }) => record)
    .filter(({ status }) => status === "paused" || status === "waiting");
  const hints = new Set(waiting.flatMap(hintsFor));
  say([`Run ${runId} is paused.`, ...hints, `Then carry on with: chidori resume ${runId}`].join("\n"));
}

function hintsFor(actor: ActorRecord): string[] {
  const [question] = actor.questions;
  if (question?.kind === "budget") {
    return [
      `Its budget is used up. Raise it with: chidori budget ${question.holder} --usd <usd> (or --tokens <count>)`,
    ];
  }
  if (question) return [`${oneLine(pendingPrompt(actor) ?? "")}\n  Answer with: chidori answer ${actor.id} <text>`];
  const names = waitingFor(actor).map((name) => oneLine(name));
  if (names.length === 0) return [];
  // A branch reads its parent's mailbox.
  const target = actor.kind === "branch" ? actor.parent : actor.id;
  return [`Waiting for a signal: ${names.join(", ")}\n  Send one with: chidori signal ${target} ${names[0]} [payload]`];
}
