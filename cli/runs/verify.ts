// `verify` and `resume --ci`: one replay, told in two ways.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { ChidoriError, messageOf } from "../../src/errors.ts";
import { isSettled, type RunImage } from "../../src/protocol/actor.ts";
import { programOf, rootOf } from "../../src/records/image.ts";
import { recordsOf } from "../../src/records/recorder.ts";
import type { Difference, DryReplay } from "../../src/replay/dry-replay.ts";
import { changedSources, sourceChanged } from "../../src/replay/source-changes.ts";
import { verifyRun } from "../../src/replay/verify.ts";
import { oneLine, print, printJson } from "../support/output.ts";
import { EXIT } from "../support/program.ts";
import { compile } from "./check.ts";
import { type DirFlag, locate, readDirectory, storedOrMirroredImage, unknownRun } from "./locate.ts";
import { replayerOf } from "./replayer.ts";
import { commandSandbox } from "./sandbox.ts";

interface VerifyFlags extends DirFlag {
  runsDir?: string;
}

interface Recording {
  image: RunImage;
  /** Its run directory, if that is where it was read from. */
  path: string | null;
  hasOutput: boolean;
}

type Verdict = Omit<DryReplay, "difference"> & {
  difference?: Difference | { kind: "source_changed"; message: string };
};

export async function verify(file: string, runId: string, flags: VerifyFlags): Promise<void> {
  const { difference, calls } = await replay(file, await findRecording(file, runId, flags));
  if (!difference) return print(`verified: run ${runId} replayed ${calls} calls with the same output, and none live.`);
  const values = difference.kind === "output_changed" && difference.got !== null ? difference : undefined;
  const detail =
    values &&
    `Recorded ${oneLine(JSON.stringify(values.expected), 200)}, replayed ${oneLine(JSON.stringify(values.got), 200)}.`;
  throw new ChidoriError("REPLAY_DIVERGED", difference.message, detail);
}

export async function reportForCi(file: string | undefined, runId: string, flags: DirFlag): Promise<void> {
  try {
    const recording = await findRecording(file, runId, flags);
    const { difference, end, calls } = await replay(file, recording);
    const usages = recordsOf(recording.image).flatMap(({ token_usage }) => token_usage ?? []);
    process.exitCode = difference ? EXIT.diverged : 0;
    printJson({
      status: difference ? "diverged" : "match",
      run_id: runId,
      divergence: difference && { ...difference, message: undefined, detail: difference.message },
      checkpoint_path: recording.path,
      live_cost_usd: 0,
      ...(end && {
        calls_expected: calls,
        calls_replayed: difference?.kind === "missing_call" ? replayedBefore(difference.at_seq, recording) : calls,
        recorded_input_tokens: usages.reduce((sum, usage) => sum + usage.input_tokens, 0),
        recorded_output_tokens: usages.reduce((sum, usage) => sum + usage.output_tokens, 0),
        output: end.value ?? null,
      }),
    });
  } catch (error) {
    process.exitCode = EXIT.failure;
    printJson({ status: "error", run_id: runId, error: messageOf(error) });
  }
}

const replayedBefore = (seq: number, { image }: Recording): number =>
  recordsOf(image).filter((record) => record.seq < seq).length;

/** The directory comes first here, since it is what a test has committed. */
async function findRecording(file: string | undefined, runId: string, flags: VerifyFlags): Promise<Recording> {
  if (flags.runsDir !== undefined) {
    const path = join(resolve(flags.runsDir), runId);
    if (existsSync(path)) return readRecording(path);
    throw new ChidoriError(
      "NOT_FOUND",
      `No run ${JSON.stringify(runId)} was found in ${flags.runsDir}.`,
      "Check the id.",
    );
  }
  const where = locate(runId, { dir: flags.dir, file });
  const kept = where.directory === undefined ? undefined : await readRecording(where.directory);
  if (kept && isSettled(rootOf(kept.image).record.status)) return kept;
  // The run may have gone further than its directory, under a daemon or just before a kill.
  const image = await storedOrMirroredImage(where);
  if (image) return { image, path: kept?.path ?? null, hasOutput: true };
  if (!kept) throw unknownRun(where);
  return kept;
}

async function readRecording(path: string): Promise<Recording> {
  const { image, output } = await readDirectory(path);
  return { image, path, hasOutput: output !== undefined };
}

async function replay(file: string | undefined, { image, hasOutput }: Recording): Promise<Verdict> {
  const { id, status, program, error } = rootOf(image).record;
  const sandbox = commandSandbox();
  try {
    const pinned = file === undefined ? undefined : await compile(file);
    const changed = pinned ? changedSources(programOf(image, program), pinned.program) : [];
    if (changed.length > 0)
      return { calls: 0, difference: { kind: "source_changed", message: sourceChanged(changed) } };
    if (!isSettled(status)) {
      throw new ChidoriError(
        "WRONG_STATE",
        `Run ${id} is paused or unfinished, so it has no recorded output.`,
        "Resume it first.",
      );
    }
    if (status !== "completed") {
      throw new ChidoriError(
        "WRONG_STATE",
        `Run ${id} did not complete, so it has no recorded output: ${error?.split("\n")[0] ?? status}`,
      );
    }
    if (!hasOutput) throw new ChidoriError("DAMAGED", `Run ${id} has no recorded output: output.json is missing.`);
    return await verifyRun(image, replayerOf(sandbox, pinned));
  } finally {
    await sandbox.close();
  }
}
