import { existsSync } from "node:fs";
import { join } from "node:path";
import { parsePolicy } from "../effects/policy-schema.ts";
import { ChidoriError } from "../errors.ts";
import { hashOf } from "../hash.ts";
import type { ActorRecord, RunImage } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";
import { isObject, type Json } from "../protocol/json.ts";
import { type ActorImage, programOf } from "../records/image.ts";
import { type ReadRecord, readRecord, rebuildJournal } from "../records/journal-of.ts";
import { ordinalOf, type Placed } from "../records/record.ts";
import { isEntry } from "../records/shapes.ts";
import { objectsOf } from "../store/objects.ts";
import { readText } from "../text.ts";
import { FILES, RUN_DIRECTORY_VERSION } from "./layout.ts";
import { codeLine, journalLine, programObject, runFile, settingsObject } from "./schema.ts";
import { check, parse, Source } from "./source.ts";
import type { JournalLine, RunFiles } from "./write.ts";

export interface RunDirectory {
  image: RunImage;
  /** False if records were added, removed or stripped of `replay`. Their journals are then rebuilt from them. */
  intact: boolean;
  /** The contents of `output.json`, if there is one. */
  output?: Json;
}

export function readRunDirectory(path: string): RunDirectory {
  const present = Object.values(FILES).filter((name) => existsSync(join(path, name)));
  return parseRunFiles(Object.fromEntries(present.map((name) => [name, readText(join(path, name))])), path);
}

/** Throws `NEWER_FORMAT`, or `DAMAGED` with the file and line. `path` is only for those messages. */
export function parseRunFiles(files: RunFiles, path: string): RunDirectory {
  const source = new Source(files, path);
  const actors = readActors(source);
  const objects = readObjects(source);
  checkCode(source, { actors: actors.map((actor) => ({ ...actor, entries: [] })), objects });

  const ordinals = new Set(actors.map(({ record }) => record.ordinal));
  const records = source.lines(FILES.records, (value, refuse) => {
    const read = readRecord(value, refuse);
    if (!ordinals.has(ordinalOf(read.record.seq))) throw refuse('has a "seq" that belongs to no actor of the run');
    return read;
  });
  const lines = source.lines(FILES.journal, (value, refuse): JournalLine => {
    const { entry, ...line } = check(journalLine, value, refuse);
    if (!isEntry(entry)) throw refuse('has no valid "entry"');
    return { ...line, entry };
  });
  const input = source.json(FILES.input);
  const output = files[FILES.output] === undefined ? undefined : source.json(FILES.output);

  const recordsBy = Map.groupBy(records, ({ record }) => ordinalOf(record.seq));
  const linesBy = Map.groupBy(lines, ({ actor }) => actor);
  let intact = true;
  const restored = actors.map(({ record, length, mail }): ActorImage => {
    const own = recordsBy.get(record.ordinal) ?? [];
    const others = (linesBy.get(record.ordinal) ?? []).map((line) =>
      record.ordinal === 0 && !line.abandoned ? { ...line, entry: filledIn(line.entry, input, output) } : line,
    );
    const exact = interleave(own, others, length);
    intact &&= exact !== undefined;
    return { record, mail, entries: exact ?? rebuild(own, others, record) };
  });
  return { image: { actors: restored, objects }, intact, output };
}

function filledIn(entry: Entry, input: Json, output: Json | undefined): Entry {
  if (entry.is === "begin") return { ...entry, input };
  return entry.is === "end" && output !== undefined ? { ...entry, value: output } : entry;
}

/** The journal as it was written, if every position is filled exactly once. */
function interleave(records: ReadRecord[], lines: JournalLine[], length: number): Entry[] | undefined {
  const placed = [...records.flatMap(({ own = [] }) => own), ...lines.map(placedOf)].sort(([a], [b]) => a - b);
  const fits = placed.length === length && placed.every(([position], index) => position === index);
  return fits && records.every(({ own }) => own) ? placed.map(([, entry]) => entry) : undefined;
}

function rebuild(records: ReadRecord[], lines: JournalLine[], actor: ActorRecord): Entry[] {
  const standing = lines.filter(({ abandoned }) => !abandoned);
  const entries = standing.map(({ entry }) => entry);
  const input = entries.find((entry) => entry.is === "begin")?.input ?? {};
  const journal = rebuildJournal(input, records, standing.map(placedOf), actor.createdAt);
  return [...journal, ...entries.filter(({ is }) => is === "end")];
}

const placedOf = ({ position, entry }: JournalLine): Placed => [position, entry];

function readActors(source: Source) {
  const refuse = source.refusal(FILES.run);
  const value = source.json(FILES.run);
  const version = isObject(value) ? value.version : undefined;
  if (typeof version === "number" && version > RUN_DIRECTORY_VERSION) {
    const cause = `${source.path} has format ${version}, and this Chidori reads up to ${RUN_DIRECTORY_VERSION}.`;
    throw new ChidoriError("NEWER_FORMAT", cause, "A newer Chidori wrote it, so upgrade.");
  }
  if (version !== RUN_DIRECTORY_VERSION) throw refuse('has no valid "version"');
  // The schema checks what this program reads, and lets the rest of a record through.
  const actors = check(runFile, value, refuse).actors as unknown as (Omit<ActorImage, "entries"> & {
    length: number;
  })[];

  const root = actors[0]?.record;
  const seen = new Set<string | undefined>();
  let ordinal = -1;
  for (const { record } of actors) {
    const placed =
      record === root
        ? record.id === record.root && record.ordinal === 0 && record.parent === undefined
        : record.id.startsWith(`${root?.id}/`) && record.root === root?.id && seen.has(record.parent);
    if (!placed || seen.has(record.id) || record.ordinal <= ordinal)
      throw refuse("lists an actor that is out of place");
    seen.add(record.id);
    ordinal = record.ordinal;
  }
  if (!root) throw refuse("lists no run");
  return actors;
}

function readObjects(source: Source): RunImage["objects"] {
  const lines = source.lines(FILES.code, (value, refuse) => {
    const { address, text } = check(codeLine, value, refuse);
    if (hashOf(text) !== address) throw refuse("does not match its address");
    return [address, text] as const;
  });
  return Object.fromEntries(lines);
}

function checkCode(source: Source, image: RunImage): void {
  const refuse = source.refusal(FILES.code);
  const object = (address: string): string => {
    const text = image.objects[address];
    if (text === undefined) throw refuse(`lacks the object ${address}`);
    return text;
  };
  const records = image.actors.map(({ record }) => record);
  for (const address of new Set(records.flatMap(programsOf))) {
    check(programObject, parse(object(address), refuse), refuse);
    objectsOf(programOf(image, address)).forEach(object);
  }
  for (const address of new Set(records.map(({ settings }) => settings))) {
    const { policies } = check(settingsObject, parse(object(address), refuse), refuse);
    for (const policy of policies) parsePolicy(policy, join(source.path, FILES.code));
  }
}

const programsOf = ({ program, nextProgram = program, formerPrograms = [] }: ActorRecord): string[] => [
  program,
  nextProgram,
  ...formerPrograms.map((former) => former.program),
];
