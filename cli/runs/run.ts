import type { StartRequest } from "../../src/control/control.ts";
import { messageOf } from "../../src/errors.ts";
import { newRunId } from "../../src/ids.ts";
import { readInput } from "../support/input.ts";
import type { BudgetFlags, Posture } from "../support/options.ts";
import { say } from "../support/output.ts";
import { findProject } from "../support/project.ts";
import { agentDirectory } from "./agent-file.ts";
import { drive } from "./drive.ts";
import { reportEnding } from "./ending.ts";
import { type Foreground, inForeground } from "./foreground.ts";
import { Progress, type ProgressFlags, printEvent } from "./progress.ts";

export interface RunFlags extends Posture, BudgetFlags, ProgressFlags {
  input?: string[];
  model?: string;
  trace?: boolean;
}

export async function run(file: string, flags: RunFlags): Promise<void> {
  const home = agentDirectory(file);
  const input = await readInput(flags.input);
  const { budgetUsd: usd, budgetTokens: tokens } = flags;
  const budget = usd === undefined && tokens === undefined ? undefined : { usd, tokens };

  await inForeground(findProject({ file }), flags, async (foreground) => {
    const { control, compiler } = foreground.service;
    foreground.keepRunsIn(home);
    const code = await compiler.pin(file, process.cwd()).catch((error) => {
      if (flags.stream) printEvent({ type: "done", run_id: null, status: "failed", error: messageOf(error) });
      throw error;
    });
    const { runId, view } = await startRun(foreground, { code, input, budget, model: flags.model }, flags);
    if (flags.trace && !flags.stream) {
      const { callLogOf } = await import("./trace.ts");
      say(JSON.stringify(callLogOf(await control.export({ target: runId })), null, 2));
    }
    await reportEnding(control, runId, view, flags.stream);
  });
}

/** Starts a new run, and follows it at the terminal until it can go no further. */
export async function startRun(
  foreground: Foreground,
  request: Omit<StartRequest, "until" | "runId">,
  flags: ProgressFlags & { signal?: AbortSignal },
) {
  const runId = newRunId();
  const progress = new Progress(flags);
  let announced = false;
  const view = await drive(foreground, {
    runId,
    streamed: flags.stream,
    signal: flags.signal,
    begin: () => foreground.service.control.start({ ...request, runId, until: "accepted" }),
    onEvent(event) {
      // The id is shown once it is on disk, so a run that has one can always be resumed.
      if (!announced) say(`Run id: ${runId}`);
      announced = true;
      progress.show(event);
    },
  });
  return { runId, view, live: progress.live };
}
