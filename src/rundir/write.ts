import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { RunImage } from "../protocol/actor.ts";
import { applyRewinds, type Entry } from "../protocol/journal.ts";
import { type ActorImage, actorsOf, beginOf, endOf, rootOf } from "../records/image.ts";
import { RunRecorder } from "../records/recorder.ts";
import { FILES, type FileName, RUN_DIRECTORY_VERSION } from "./layout.ts";
import { NOWHERE, relocate } from "./relocate.ts";

/** The text of each file that a run directory has. */
export type RunFiles = Partial<Record<FileName, string>>;

export interface JournalLine {
  /** The actor's ordinal. */
  actor: number;
  position: number;
  entry: Entry;
  abandoned?: true;
}

const jsonLines = (values: unknown[]): string => values.map((value) => `${JSON.stringify(value)}\n`).join("");
const json = (value: unknown): string => `${JSON.stringify(value ?? null, null, 2)}\n`;

export function filesOf(stored: RunImage): RunFiles {
  const image = relocate(stored, NOWHERE);
  const root = rootOf(image);
  const actors = actorsOf(image);
  const recorders = new RunRecorder(image);
  return {
    [FILES.code]: jsonLines(Object.entries(image.objects).map(([address, text]) => ({ address, text }))),
    [FILES.input]: json(beginOf(root.entries)?.input),
    [FILES.records]: jsonLines(recorders.records()),
    [FILES.journal]: jsonLines(actors.flatMap((actor) => unrecorded(actor, recorders))),
    [FILES.output]: root.record.status === "completed" ? json(endOf(root.entries)?.value) : undefined,
    [FILES.run]: json({
      version: RUN_DIRECTORY_VERSION,
      actors: actors.map(({ record, entries, mail }) => ({ record, length: entries.length, mail })),
    }),
  };
}

function unrecorded({ record, entries }: ActorImage, recorders: RunRecorder): JournalLine[] {
  const finished = recorders.of(record).finished();
  const recorded = new Set(finished.flatMap(({ call, end }) => [call[0], end[0]]));
  const standing = new Set(applyRewinds(entries).standing);
  return entries.flatMap((entry, position): JournalLine | [] => {
    if (recorded.has(position)) return [];
    const line = { actor: record.ordinal, position, entry };
    if (!standing.has(entry)) return entry.is === "rewind" ? line : { ...line, abandoned: true };
    // The root's input and output have files of their own.
    if (record.id !== record.root) return line;
    if (entry.is === "begin") return { ...line, entry: { ...entry, input: null } };
    return entry.is === "end" ? { ...line, entry: { ...entry, value: undefined } } : line;
  });
}

/**
 * Each file is replaced whole, but a kill can fall between two of them. A reader then finds that the records do not
 * fit the journal, and goes by the records. Resolves whether it made the directory.
 */
export async function writeRunFiles(path: string, files: RunFiles): Promise<boolean> {
  const fresh = (await mkdir(path, { recursive: true })) !== undefined;
  const write = async (name: FileName): Promise<void> => {
    const [file, text] = [join(path, name), files[name]];
    if (text === undefined) return fresh ? undefined : rm(file, { force: true });
    if (fresh && name !== FILES.run) return writeFile(file, text);
    const temporary = `${file}.${process.pid}.tmp`;
    await writeFile(temporary, text);
    await rename(temporary, file);
  };
  await Promise.all(
    Object.values(FILES)
      .filter((name) => name !== FILES.run)
      .map(write),
  );
  await write(FILES.run);
  return fresh;
}
