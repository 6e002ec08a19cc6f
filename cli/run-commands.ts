// Declares the commands that run, replay and inspect one run.
import { type Command, Option } from "commander";
import { dirOption, inputOption, modelOption, wholeNumber, withBudget, withPosture } from "./support/options.ts";
import { command, lazy } from "./support/program.ts";

export function registerRunCommands(program: Command): void {
  program.commandsGroup("Run:");
  registerRunning(program);
  program.commandsGroup("Replay and inspect:");
  registerReplay(program);
  registerInspection(program);
  program.commandsGroup("Move and recover:");
  registerRecovery(program);
}

/** Done before a command's own code is loaded, so that the two overlap. */
const startExecutor = async () => (await import("./runs/sandbox.ts")).commandSandbox();

function registerRunning(program: Command): void {
  const run = command(
    program,
    "run <file>",
    "run an agent, recording every call",
    "chidori run agent.ts -i name=Ada",
    "chidori run agent.ts -i @input.json --trusted --stream",
  )
    .addOption(inputOption())
    .addOption(modelOption())
    .option("--stream", "print calls and tokens as JSON lines, in place of the output")
    .option("--trace", "print the call log and totals to stderr")
    .option("-v, --verbose", "print host calls and log lines to stderr")
    .addOption(new Option("--isolate").hideHelp())
    .addOption(new Option("--no-isolate").hideHelp());
  withBudget(withPosture(run)).action(lazy(() => startExecutor().then(() => import("./runs/run.ts")), "run"));

  withPosture(
    command(
      program,
      "dev <file>",
      "replay a run each time that its code changes",
      "chidori dev agent.ts -i topic=owls",
    ),
  )
    .addOption(inputOption())
    .addOption(modelOption())
    .action(lazy(() => import("./runs/dev.ts"), "dev"));

  command(program, "check <file>", "compile an agent without running it", "chidori check agent.ts").action(
    lazy(() => import("./runs/check.ts"), "check"),
  );
}

function registerReplay(program: Command): void {
  const resume = command(
    program,
    "resume <file> [run_id]",
    "carry a run on from its journal; with no file, on the code stored with it",
    "chidori resume agent.ts <run_id>",
    "chidori resume <run_id> --retry-failed",
  )
    .usage("[options] [file] <run_id>")
    .addOption(dirOption())
    .addOption(modelOption())
    .option("--allow-source-change", "accept an edited file, if the journal still replays on it")
    .option("--until-seq <seq>", "replay up to this call, then go on as a new run", wholeNumber)
    .option("--retry-failed", "make the trailing failed calls again")
    .option("--take-over", "carry on a run from the mirror CHIDORI_RUN_STORE, once its original has stopped")
    .option("--ci", "replay as verify does, and print a JSON report")
    .option("-v, --verbose", "print host calls and log lines to stderr");
  withPosture(resume).action(lazy(() => import("./runs/resume.ts"), "resume"));

  onRun(program, "verify <file> <run_id>", "check that an agent still does what a run recorded", "agent.ts <run_id>")
    .option("--runs-dir <dir>", "read the run from <dir>/<run_id>")
    .action(lazy(() => startExecutor().then(() => import("./runs/verify.ts")), "verify"));
}

function registerInspection(program: Command): void {
  onRun(program, "trace <run_id>", "list a run's calls, with time and cost").action(
    lazy(() => import("./runs/trace.ts"), "trace"),
  );
  onRun(program, "snapshot <run_id>", "print a run's manifest").action(
    lazy(() => import("./runs/inspect.ts"), "snapshot"),
  );
  onRun(program, "holdings <run_id>", "print what a run waits for, has started and would undo").action(
    lazy(() => import("./runs/inspect.ts"), "holdings"),
  );
  onRun(program, "branches <run_id>", "list a run's branches").action(
    lazy(() => import("./runs/inspect.ts"), "branches"),
  );
  onRun(program, "history <run_id>", "list the versions of its code that a run has had")
    .addOption(new Option("--show <commit>", "print the files of a version").conflicts("diff"))
    .option("--diff <a[..b]>", "compare two versions, or one with its parent")
    .option("--path <path>", "only this file or folder")
    .option("--json", "print JSON")
    .action(lazy(() => import("./runs/history.ts"), "history"));
  command(program, "stats", "total the tokens, cost and time of all runs", "chidori stats")
    .addOption(dirOption())
    .action(lazy(() => import("./runs/stats.ts"), "stats"));
}

function registerRecovery(program: Command): void {
  onRun(program, "export <run_id>", "copy a completed run, to commit as a test", "<run_id> --fixture test/runs")
    .requiredOption("--fixture <dest>", "write it to <dest>/<run_id>/")
    .action(lazy(() => import("./runs/export.ts"), "exportFixture"));

  const exporting = "chidori checkpoint export <run_id> -o run.tar.gz";
  const importing = "chidori checkpoint import run.tar.gz";
  const checkpoint = command(program, "checkpoint", "move a run as one archive", exporting, importing);
  command(checkpoint, "export <run_id>", "pack a run into an archive", exporting)
    .addOption(dirOption())
    .option("-o, --output <path>", "the archive (default: <run_id>.chidori-run.tar.gz)")
    .action(lazy(() => import("./runs/checkpoint.ts"), "exportCheckpoint"));
  command(checkpoint, "import <archive>", "unpack an archive into .chidori/runs/", importing)
    .addOption(dirOption())
    .action(lazy(() => import("./runs/checkpoint.ts"), "importCheckpoint"));

  withPosture(
    onRun(program, "branch-resume <run_id> <branch_id>", "answer a paused branch", "<run_id> <branch_id> -v yes"),
  )
    .requiredOption("-v, --value <text>", "the answer to its input()")
    .addOption(modelOption())
    .action(lazy(() => import("./runs/branch.ts"), "resumeBranch"));
  withPosture(
    onRun(
      program,
      "branch-rerun <run_id> <branch_id>",
      "run a branch again from its fork, on its file as it is now",
      "<run_id> <branch_id>",
    ),
  )
    .addOption(modelOption())
    .action(lazy(() => import("./runs/branch.ts"), "rerunBranch"));

  withPosture(onRun(program, "rollback <run_id>", "run the compensations of a run that did not complete")).action(
    lazy(() => import("./runs/rollback.ts"), "rollBack"),
  );
}

/** A command that takes a run id, and so `--dir`. */
function onRun(program: Command, usage: string, summary: string, example = "<run_id>"): Command {
  return command(program, usage, summary, `chidori ${usage.split(" ")[0]} ${example}`).addOption(dirOption());
}
