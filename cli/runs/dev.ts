import { setTimeout as sleep } from "node:timers/promises";
import type { ActorView } from "../../src/control/control.ts";
import type { Service } from "../../src/control/open.ts";
import { ChidoriError } from "../../src/errors.ts";
import { isSettled } from "../../src/protocol/actor.ts";
import type { Entry } from "../../src/protocol/journal.ts";
import type { Pinned } from "../../src/protocol/program.ts";
import { programOf, rootOf } from "../../src/records/image.ts";
import { Recorder } from "../../src/records/recorder.ts";
import { reusableJournal, staleFunctions } from "../../src/replay/reusable.ts";
import { replayRequest } from "../../src/replay/verify.ts";
import { readInput } from "../support/input.ts";
import { printError, printJson, say } from "../support/output.ts";
import { findProject } from "../support/project.ts";
import { agentDirectory } from "./agent-file.ts";
import { explainPause, failureOf } from "./ending.ts";
import { inForeground } from "./foreground.ts";
import { replayerOf } from "./replayer.ts";
import { type RunFlags, startRun } from "./run.ts";

/** Asking the compiler costs a stat of each file, and also notices a new import or an editor's rename. */
const POLL_MS = 150;
/** Code that does not compile is built afresh each time. */
const BROKEN_POLL_MS = 600;

export async function dev(file: string, flags: RunFlags): Promise<void> {
  const home = agentDirectory(file);
  const input = await readInput(flags.input);
  await inForeground(findProject({ file }), flags, async (foreground) => {
    const { service, interrupted } = foreground;
    const directories = foreground.keepRunsIn(home);
    let lastRun: string | undefined;
    let lastOutput: string | undefined;

    let code = await nextVersion(service, file, undefined, interrupted);
    while (code) {
      const journal = lastRun === undefined ? undefined : await journalToReuse(service, lastRun, code);
      const edited = new AbortController();
      const next = nextVersion(service, file, code, interrupted).finally(() => edited.abort());
      const { runId, view, live } = await startRun(foreground, { code, input, journal, model: flags.model }, edited);
      if (view) {
        lastOutput = (await report(service, view, lastOutput)) ?? lastOutput;
        await directories.flush();
        say(
          `${new Recorder().take(journal ?? []).length} replayed, ${live} live. Watching for changes; Ctrl-C to stop.`,
        );
      }
      lastRun = runId;
      code = await next;
      if (code && !(view && isSettled(view.status))) {
        await service.control.stop({ target: runId, graceMs: 0, reason: "superseded by an edit" });
      }
    }
  });
}

/** Waits until the file compiles to something other than `current`. Resolves undefined at Ctrl-C. */
async function nextVersion({ compiler }: Service, file: string, current: Pinned | undefined, interrupted: AbortSignal) {
  let known = current && JSON.stringify(current.program);
  let fault: string | undefined;
  while (!interrupted.aborted) {
    try {
      const code = await compiler.pin(file, process.cwd());
      if (JSON.stringify(code.program) !== known) return code;
    } catch (error) {
      if (!(error instanceof ChidoriError)) throw error;
      if (error.message !== fault) printError(error.message);
      fault = error.message;
      known = undefined;
    }
    await sleep(fault ? BROKEN_POLL_MS : POLL_MS);
  }
  return undefined;
}

async function journalToReuse(service: Service, runId: string, code: Pinned): Promise<Entry[]> {
  const image = await service.control.export({ target: runId });
  const root = rootOf(image);
  const stale = staleFunctions(programOf(image, root.record.program), code.program);
  return reusableJournal(replayRequest(image, root, replayerOf(service.sandbox(), code)), stale);
}

/** Returns the output, as JSON, if there is one. */
async function report(
  { control }: Service,
  view: ActorView,
  lastOutput: string | undefined,
): Promise<string | undefined> {
  if (!isSettled(view.status)) return void (await explainPause(control, view.id));
  if (view.status !== "completed") return void printError(failureOf(view));
  const output = JSON.stringify(view.output ?? null);
  if (output === lastOutput) say("Output unchanged.");
  else printJson(view.output);
  return output;
}
