// A run directory is a `RunImage` as text files that survive git, editors and being moved.
import { join } from "node:path";
import { stateDir } from "../store/location.ts";

export const RUN_DIRECTORY_VERSION = 1;

/** `run.json` is written last, so a directory that has it has had all the others. */
export const FILES = {
  /** A line per object: programs, settings, bundles and sources. As JSON strings, line endings cannot change them. */
  code: "code.jsonl",
  input: "input.json",
  /** A line per finished call. No other file repeats a call's arguments or outcome. */
  records: "records.jsonl",
  /** A line per journal entry that no record holds: starts, timers, open and abandoned calls, console output, ends. */
  journal: "journal.jsonl",
  output: "output.json",
  /** The format's version, and each actor's state and unread mail. */
  run: "run.json",
} as const;

export type FileName = (typeof FILES)[keyof typeof FILES];

export const runsDir = (projectDir: string): string => join(stateDir(projectDir), "runs");

/** Whether `id` can name a directory in `runs/`, and nothing outside it. */
export const isRunName = (id: string): boolean => /^\w[\w.-]{0,127}$/.test(id);
