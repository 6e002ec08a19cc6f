import type { ModuleRef, Program } from "../protocol/program.ts";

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

/** The modules that both programs hold, bundled otherwise. An upgraded package shows here and not in `changedFiles`. */
export function changedModules(recorded: Program, present: Program): ModuleRef[] {
  const before: Partial<Program["modules"]> = {
    ...recorded.modules,
    [present.entry]: recorded.modules[recorded.entry],
  };
  const refs = Object.keys(present.modules) as ModuleRef[];
  return refs.filter((ref) => before[ref] && before[ref].bundle !== present.modules[ref]?.bundle);
}

export const sourceChanged = (paths: string[]): string =>
  `The source has changed since the run was recorded: ${paths.join(", ")}.`;
