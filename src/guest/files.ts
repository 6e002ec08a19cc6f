// The state behind `node:fs`. Replay rebuilds it, since only the program changes it.
import type { Files } from "../protocol/journal.ts";
import type { RunStart, Scope } from "./scope.ts";

export interface FileEntry {
  /** Bytes, or the base64 that the run was given and has not read yet. Null for a directory. */
  content: Uint8Array | string | null;
  modifiedAt: number;
}

/** By absolute path, without the root. */
export interface FileTable {
  entries: Map<string, FileEntry>;
  /** The paths in each directory, indexed by `node:fs` when it first loads. */
  children?: Map<string, Set<string>>;
  /** Set by `node:fs`, the only source of bytes, so that programs without it carry no encoder. */
  toBase64?: (bytes: Uint8Array) => string;
}

/** The prelude and `node:fs` each hold a copy of this. `perRun` knows them for the same by their name. */
function createFileTable({ files = {} }: RunStart): FileTable {
  return { entries: new Map(Object.entries(files).map(([path, content]) => [path, { content, modifiedAt: 0 }])) };
}

export const filesOf = (scope: Scope): FileTable => scope.perRun(createFileTable);

/** A copy for a child to start with, or undefined when there are no files. */
export function snapshotFiles(scope: Scope): Files | undefined {
  const { entries, toBase64 } = filesOf(scope);
  if (entries.size === 0) return undefined;
  const files: Files = {};
  for (const [path, { content }] of entries) {
    files[path] = content === null || typeof content === "string" ? content : (toBase64?.(content) ?? "");
  }
  return files;
}
