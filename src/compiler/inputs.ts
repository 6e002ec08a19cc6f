// What a build looked at on disk, so that a few stats can tell whether it would come out the same again.
import { readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { hashOf } from "../hash.ts";
import { readText } from "../text.ts";

/** Timestamps are this coarse on some filesystems, so a second edit within it may leave a stamp unchanged. */
const TIMESTAMP_GRAIN_MS = 2_000;

export interface Input {
  path: string;
  /** Empty if nothing was there. */
  stamp: string;
  /** The hash of its contents, for as long as it is too new for its stamp to be trusted. */
  contents?: string;
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    // Not a possible path: too long, or beneath a file.
    return undefined;
  }
}

const stampOf = (stats?: Stats) => (stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : "");
const isRecent = (stats: Stats) => Date.now() - stats.ctimeMs < TIMESTAMP_GRAIN_MS;

function contentsOf(path: string, stats: Stats): string {
  try {
    if (stats.isDirectory()) return hashOf(readdirSync(path).join("/"));
    return stats.isFile() ? hashOf(readFileSync(path, "latin1")) : "";
  } catch {
    return "";
  }
}

export function unchanged(input: Input): boolean {
  const stats = statOf(input.path);
  if (stampOf(stats) !== input.stamp) return false;
  if (!stats || input.contents === undefined) return true;
  const settled = !isRecent(stats);
  if (contentsOf(input.path, stats) !== input.contents) return false;
  if (settled) input.contents = undefined;
  return true;
}

/** Each path is noted before it is read, so an edit during a build makes that build stale. */
export class Inputs {
  readonly #byPath = new Map<string, Input>();

  /** Notes the state of `path`, present or not. */
  note(path: string): Stats | undefined {
    const stats = statOf(path);
    if (!this.#byPath.has(path)) {
      const contents = stats && isRecent(stats) ? contentsOf(path, stats) : undefined;
      this.#byPath.set(path, { path, stamp: stampOf(stats), contents });
    }
    return stats;
  }

  /** The first of `paths` that is a file. Those before it are noted too, since a file there would win. */
  firstFile(paths: string[]): string | undefined {
    return paths.find((path) => this.note(path)?.isFile());
  }

  /** A source file's text, the same whichever editor or git setting saved it. */
  read(path: string): string {
    this.note(path);
    return readText(path).replaceAll("\r\n", "\n");
  }

  list(): Input[] {
    return [...this.#byPath.values()];
  }
}
