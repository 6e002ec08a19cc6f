// Run directories as gzipped tar archives.
import { readFile } from "node:fs/promises";
import { create, entries, type ReadEntry, WriteEntry } from "tar";
import { ChidoriError, messageOf } from "../errors.ts";
import { FILES, isRunName } from "./layout.ts";
import type { RunFiles } from "./write.ts";

/** An archive is checked in memory before any of it is written. */
const MOST_UNPACKED_MIB = 500;

export function packRun(runId: string, files: RunFiles, archive: string): Promise<void> {
  const members = Object.entries(files).flatMap(([name, text]) =>
    text === undefined ? [] : new WriteEntry({ path: `${runId}/${name}`, mode: 0o644, mtime: new Date() }, text),
  );
  return create({ file: archive, gzip: true }, members);
}

/** The files of each run in an archive, by directory name. Anything else in it is passed over. */
export async function readArchive(archive: string): Promise<Map<string, RunFiles>> {
  const runs = new Map<string, RunFiles>();
  const names: string[] = Object.values(FILES);
  let bytes = 0;
  try {
    for await (const entry of entries(await readFile(archive), { strict: true })) {
      const [run = "", name = "", ...deeper] = partsOf(entry);
      bytes += entry.size;
      if (bytes > MOST_UNPACKED_MIB * 2 ** 20) throw new Error(`it unpacks to more than ${MOST_UNPACKED_MIB} MiB`);
      if (entry.type !== "File" || !isRunName(run) || !names.includes(name) || deeper.length > 0) continue;
      runs.set(run, { ...runs.get(run), [name]: await entry.text() });
    }
    if (runs.size === 0) throw new Error("it holds no run");
  } catch (error) {
    throw new ChidoriError("INVALID", `Cannot import ${archive}: ${messageOf(error)}.`, "Nothing was imported.");
  }
  return runs;
}

function partsOf({ path, type }: ReadEntry): string[] {
  const parts = path.split(/[/\\]/).filter((part) => part !== "" && part !== ".");
  if (path.startsWith("/") || parts.includes("..")) throw new Error(`${JSON.stringify(path)} leads outside runs/`);
  if (type !== "File" && type !== "Directory") throw new Error(`${JSON.stringify(path)} is not a plain file`);
  return parts;
}
