// Runs the undo actions that a run registered with `chidori.compensation`.
import { createCompiler } from "../compiler/pinning.ts";
import { messageOf } from "../errors.ts";
import { isSettled, type RunImage } from "../protocol/actor.ts";
import { pendingPrompt } from "../protocol/outcome.ts";
import type { Pinned } from "../protocol/program.ts";
import { type Compensation, compensationsOf } from "../records/holdings.ts";
import { heritageOf, programOf } from "../records/image.ts";
import type { ActorView, Control, StartRequest } from "./control.ts";

export interface CompensationOutcome {
  name: string;
  agent: string;
  /** Null if it could not be started. */
  run_id: string | null;
  error: string | null;
}

/**
 * Ends the run if it is only paused, then runs its compensations newest first, each as a run of its own, going on
 * past failures. The rollback is claimed before the first starts, so a crash part way leaves the rest undone and none
 * ever runs twice. `execute` starts one and resolves when it can go no further.
 */
export async function rollback(
  control: Control,
  target: string,
  execute: (request: StartRequest) => Promise<ActorView> = (request) => control.start(request),
): Promise<CompensationOutcome[]> {
  await control.markRolledBack({ target });

  const image = await control.export({ target });
  const outcomes: CompensationOutcome[] = [];
  for (const compensation of compensationsOf(image).reverse()) {
    const { name, agent, input, actor } = compensation;
    try {
      const code = await codeOf(compensation, image);
      const run = await execute({ ...heritageOf(image, actor), code, input, until: "rest" });
      outcomes.push({ name, agent, run_id: run.id, error: failureOf(run) });
    } catch (error) {
      outcomes.push({ name, agent, run_id: null, error: messageOf(error) });
    }
  }
  return outcomes;
}

/** The module as it was pinned with the run, so editing or deleting the file since has not changed the undo. */
async function codeOf({ agent, actor }: Compensation, image: RunImage): Promise<Pinned> {
  const compiler = createCompiler();
  const entry = `root:${agent}` as const;
  const { program, objects } = await compiler
    .extend(programOf(image, actor.program), entry)
    .finally(() => compiler.close());
  return { program: { ...program, entry }, objects: { ...image.objects, ...objects } };
}

function failureOf(run: ActorView): string | null {
  if (run.status === "completed") return null;
  return isSettled(run.status) ? (run.error ?? run.status) : `paused: ${pendingPrompt(run) ?? "waiting"}`;
}
