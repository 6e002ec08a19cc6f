import type { Program } from "../protocol/program.ts";

/** What a template gave is in the journal, so only code can change a replay. */
export const isCode = (path: string): boolean => /\.(?:[cm]?[jt]sx?|json)$/.test(path);

/** The files that both programs hold, with other contents. The entry counts even if it has been renamed. */
export function changedFiles(recorded: Program, present: Program): string[] {
  const entryOf = ({ modules, entry }: Program) => modules[entry]?.path ?? "";
  const before = { ...recorded.files, [entryOf(present)]: recorded.files[entryOf(recorded)] };
  return Object.keys(present.files).filter(
    (path) => Object.hasOwn(before, path) && before[path] !== present.files[path],
  );
}

export const changedSources = (recorded: Program, present: Program): string[] =>
  changedFiles(recorded, present).filter(isCode);
