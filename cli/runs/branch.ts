// Carrying one branch on, or over again. The parent keeps the outcome that it recorded.
import type { Service } from "../../src/control/open.ts";
import { ChidoriError } from "../../src/errors.ts";
import type { ActorRecord, RunImage } from "../../src/protocol/actor.ts";
import { branchIdOf, branchOutcome } from "../../src/protocol/outcome.ts";
import { branchActors } from "../../src/records/branches.ts";
import { programOf } from "../../src/records/image.ts";
import { printJson } from "../support/output.ts";
import { EXIT } from "../support/program.ts";
import { drive } from "./drive.ts";
import { Progress } from "./progress.ts";
import { type ReopenFlags, withRecordedRun } from "./reopen.ts";

export function resumeBranch(runId: string, branchId: string, flags: ReopenFlags & { value: string }): Promise<void> {
  return driveBranch(runId, branchId, flags, async ({ control }, branch) => {
    const question = branch.questions.find(({ kind }) => kind === "input");
    if (!question) {
      const remedy = "Run it again with `chidori branch-rerun`.";
      throw new ChidoriError(
        "WRONG_STATE",
        `Branch ${branchId} is ${branch.status}, and is not paused on input().`,
        remedy,
      );
    }
    // A server that still has the branch carries it on itself, but with its own model.
    await control.resume({ target: branch.id, model: flags.model }).catch((error) => {
      if (flags.model || !(error instanceof ChidoriError && error.code === "WRONG_STATE")) throw error;
    });
    await control.answer({
      target: branch.id,
      question: question.id,
      answer: { text: flags.value },
      until: "accepted",
    });
  });
}

export function rerunBranch(runId: string, branchId: string, flags: ReopenFlags): Promise<void> {
  return driveBranch(runId, branchId, flags, async ({ control, compiler }, branch, image) => {
    const pinned = programOf(image, branch.program);
    const { program, objects } = await compiler.extend({ ...pinned, modules: {}, files: {} }, branch.entry);
    const modules = { ...pinned.modules, ...program.modules };
    const files = { ...pinned.files, ...program.files };
    const code = {
      program: { ...pinned, entry: branch.entry, modules, files },
      objects: { ...image.objects, ...objects },
    };
    await control.upgrade({ target: branch.id, code, next: true });
    await control.restart({ target: branch.id, clean: true, model: flags.model });
  });
}

function driveBranch(
  runId: string,
  branchId: string,
  flags: ReopenFlags,
  begin: (service: Service, branch: ActorRecord, image: RunImage) => Promise<void>,
): Promise<void> {
  return withRecordedRun(runId, flags, async (foreground, { image, adopt }) => {
    const { service } = foreground;
    const branch = branchActors(image).find((actor) => branchIdOf(actor) === branchId);
    if (!branch) {
      throw new ChidoriError(
        "NOT_FOUND",
        `Run ${runId} has no branch ${branchId}.`,
        `List them with: chidori branches ${runId}`,
      );
    }
    await adopt();
    const view = await drive(foreground, {
      runId: branch.root,
      begin: () => begin(service, branch, image),
      onEvent: new Progress({}, { image }).show,
      async stuck() {
        const { driver } = await service.control.get({ target: branch.id });
        const isDrivenHere = driver === service.host.runtime.drivers.me.id;
        return isDrivenHere ? service.stuck(branch.id) : service.control.wait({ target: branch.id, until: "rest" });
      },
    });
    if (view) printJson(branchOutcome(view));
    else process.exitCode = EXIT.interrupted;
  });
}
