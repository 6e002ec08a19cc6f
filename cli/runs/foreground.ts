// The runtime, inside the process of a command that drives runs itself.
import type { Service } from "../../src/control/open.ts";
import { resolvePolicy } from "../../src/effects/policy.ts";
import type { RunDirectories } from "../../src/rundir/keep.ts";
import type { Posture } from "../support/options.ts";
import { warn } from "../support/output.ts";
import { interruption } from "../support/program.ts";
import { attends } from "./attendant.ts";
import { commandSandbox } from "./sandbox.ts";

/** How long a detached agent's call in flight may hold up a command that is otherwise done. */
const GRACE_MS = 5_000;

export interface Foreground {
  service: Service;
  /** Aborts at Ctrl-C. */
  interrupted: AbortSignal;
  /** From now on, keeps the directories of the runs that this process drives under `dir`. */
  keepRunsIn(dir: string): RunDirectories;
}

/** Opens the project's store for the length of `work`. Whatever is unfinished then can be resumed. */
export async function inForeground<T>(
  dir: string,
  flags: Posture & { model?: string },
  work: (foreground: Foreground) => Promise<T>,
): Promise<T> {
  const { env } = process;
  const policy = resolvePolicy(flags, env, "supervised");
  // The executor starts up while this process loads the rest.
  const sandbox = commandSandbox();
  const [{ openService }, { keepRunDirectories }] = await Promise.all([
    import("../../src/control/open.ts"),
    import("../../src/rundir/keep.ts"),
  ]);
  const service = await openService({
    dir,
    role: "foreground",
    env,
    policy,
    sandbox,
    model: flags.model,
    attends,
    log: (level, text) => level !== "info" && warn(text),
  });
  // A process that is stopped in the middle of a commit would block every other writer.
  process.on("SIGTSTP", () => service.betweenCommits(() => process.kill(process.pid, "SIGSTOP")));

  const interrupted = interruption();
  let directories: RunDirectories | undefined;
  const keepRunsIn = (runsHome: string) =>
    (directories ??= keepRunDirectories(service, { dir: runsHome, storeDir: dir, warn }));
  try {
    return await work({ service, interrupted, keepRunsIn });
  } finally {
    await directories?.flush();
    await directories?.close();
    await service.close(interrupted.aborted ? 0 : GRACE_MS);
  }
}
