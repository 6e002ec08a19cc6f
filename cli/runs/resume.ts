import { ChidoriError } from "../../src/errors.ts";
import { isSettled, pidOf, type RunImage } from "../../src/protocol/actor.ts";
import type { End, Entry } from "../../src/protocol/journal.ts";
import type { Pinned } from "../../src/protocol/program.ts";
import { endOf, programOf, rootOf } from "../../src/records/image.ts";
import { RunRecorder } from "../../src/records/recorder.ts";
import { forkOf } from "../../src/replay/cut.ts";
import { dryReplay, sameOutcome } from "../../src/replay/dry-replay.ts";
import { changedFiles, changedModules, changedSources, sourceChanged } from "../../src/replay/source-changes.ts";
import { replayRequest } from "../../src/replay/verify.ts";
import { say } from "../support/output.ts";
import { EXIT } from "../support/program.ts";
import { drive } from "./drive.ts";
import { reportEnding } from "./ending.ts";
import type { Foreground } from "./foreground.ts";
import { Progress } from "./progress.ts";
import { type RecordedRun, type ReopenFlags, withRecordedRun } from "./reopen.ts";
import { replayerOf } from "./replayer.ts";
import { startRun } from "./run.ts";

interface ResumeFlags extends ReopenFlags {
  allowSourceChange?: boolean;
  untilSeq?: number;
  retryFailed?: boolean;
  ci?: boolean;
  verbose?: boolean;
}

export async function resume(first: string, second: string | undefined, given: ResumeFlags): Promise<void> {
  const [file, runId] = second === undefined ? [undefined, first] : [first, second];
  if (given.ci) return (await import("./verify.ts")).reportForCi(file, runId, { dir: given.dir });
  if (given.retryFailed && given.untilSeq !== undefined) {
    process.exitCode = EXIT.usage;
    throw new ChidoriError("INVALID", "--retry-failed cannot be used with --until-seq.");
  }
  const flags = { ...given, file, model: given.model ?? (process.env.CHIDORI_MODEL || undefined) };

  await withRecordedRun(runId, flags, async (foreground, run) => {
    const edited = await editedCode(foreground, run, flags);
    const { id, view, replayed, live } = await (flags.untilSeq === undefined
      ? carryOn(foreground, run, edited, flags)
      : fork(foreground, run.image, edited, flags));
    say(`Resumed ${id}: ${replayed} replayed, ${live} live.`);
    await reportEnding(foreground.service.control, id, view);
  });
}

/** The file's present code, if the run is to move to it. */
async function editedCode(
  { service }: Foreground,
  { image, from }: RecordedRun,
  flags: ResumeFlags,
): Promise<Pinned | undefined> {
  if (flags.file === undefined) return undefined;
  const { record } = rootOf(image);
  const recorded = programOf(image, record.program);
  const pinned = await service.compiler.pin(flags.file, process.cwd());
  const changed = changedSources(recorded, pinned.program);
  if (changed.length > 0 && !flags.allowSourceChange) {
    throw new ChidoriError(
      "WRONG_STATE",
      sourceChanged(changed),
      `Pass --allow-source-change to use it, or keep the stored code with: chidori resume ${record.id}`,
    );
  }
  const rebuilt = changedModules(recorded, pinned.program).length > 0;
  const isEdited = changedFiles(recorded, pinned.program).length > 0;
  if (flags.allowSourceChange) return rebuilt || isEdited ? pinned : undefined;
  // Only templates differ. That cannot change a replay, and live calls are to render them as they are now.
  const goesLive = !isSettled(record.status) || flags.retryFailed || flags.untilSeq !== undefined;
  if (isEdited && goesLive) return pinned;
  // Nothing shows that a directory's bundles were built from the sources that it lists, so the named file wins.
  return rebuilt && from !== "store" ? pinned : undefined;
}

async function carryOn(foreground: Foreground, run: RecordedRun, edited: Pinned | undefined, flags: ResumeFlags) {
  const { control } = foreground.service;
  const { record, entries } = rootOf(run.image);
  const target = record.id;
  // A finished run is not driven again, and a directory may have been edited, so these are checked here.
  const check = !edited && (record.status === "completed" || run.from !== "store");
  const end = check ? await requireReplay(foreground, run.image, entries) : undefined;
  const drifted = run.from === "edited" || (run.from === "directory" && !sameOutcome(end ?? {}, endOf(entries) ?? {}));
  await run.adopt();
  if (edited) await control.upgrade({ target, code: edited });

  const reopen = isSettled(record.status) && !flags.retryFailed && (edited !== undefined || drifted);
  const image = edited || run.from !== "store" ? await control.export({ target }) : run.image;
  const progress = new Progress(flags, { image });
  const view = await drive(foreground, {
    runId: target,
    image,
    onEvent: progress.show,
    begin: () => control.resume({ target, model: flags.model, retryFailed: flags.retryFailed, reopen }),
  });
  // Calls that were made again were not replayed.
  const kept = flags.retryFailed ? countCalls(await control.export({ target })) - progress.live : countCalls(image);
  return { id: target, view, replayed: Math.max(0, kept), live: progress.live };
}

async function fork(foreground: Foreground, image: RunImage, edited: Pinned | undefined, flags: ResumeFlags) {
  const { request, forgetful } = forkOf(image, flags.untilSeq ?? 0);
  if (forgetful) {
    throw new ChidoriError(
      "INVALID",
      `${forgetful.name ?? pidOf(forgetful)} was at work at seq ${flags.untilSeq} and has started afresh, so its journal is not whole.`,
      "Use a seq before its spawn or after its join.",
    );
  }
  await requireReplay(foreground, image, request.journal, edited);
  const { runId, view, live } = await startRun(
    foreground,
    { ...request, code: edited ?? request.code, model: flags.model ?? request.model },
    flags,
  );
  const replayed = countCalls(await foreground.service.control.export({ target: runId })) - live;
  return { id: runId, view, replayed: Math.max(0, replayed), live };
}

async function requireReplay(
  { service }: Foreground,
  image: RunImage,
  entries: Entry[],
  pinned?: Pinned,
): Promise<End | undefined> {
  const request = replayRequest(image, { ...rootOf(image), entries }, replayerOf(service.sandbox(), pinned));
  const { difference, end } = await dryReplay(request);
  if (difference && "at_seq" in difference) throw new ChidoriError("REPLAY_DIVERGED", difference.message);
  return end;
}

const countCalls = (image: RunImage): number => new RunRecorder(image).count();
