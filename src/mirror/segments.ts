// How runs lie in a mirror. Each has a folder of segments, which are never changed: a whole copy of the run, then
// what changed since the segment before. A segment with its ancestors is the run as of one commit, so a copy that is
// cut short leaves an older run, never a torn one. Code is in one folder for all runs, by address.
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { ChidoriError, messageOf } from "../errors.ts";
import type { ActorRecord, RunImage } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";

export const MIRROR_VERSION = 1;
export const CODE_FOLDER = "code";

export interface ActorChange {
  record: ActorRecord;
  /** How many of the entries that it had before still stand, ahead of `entries`. */
  position: number;
  entries: Entry[];
  mail: RunImage["actors"][number]["mail"];
}

export interface Segment {
  version: number;
  /** The segment that this one builds on; absent from a whole copy. */
  parent?: string;
  /** The directory of the project that it came from. */
  dir: string;
  actors: ActorChange[];
  /** The addresses of the code that `actors` need. */
  objects: string[];
}

const NAME = /^\d{16}-[0-9a-f]{8}-(whole|delta)\.json\.gz$/;

/** Names sort by revision. The random part keeps two processes that copy one run from overwriting each other. */
export const segmentName = (revision: number, isWhole: boolean): string =>
  `${String(revision).padStart(16, "0")}-${randomUUID().slice(0, 8)}-${isWhole ? "whole" : "delta"}.json.gz`;

export const isSegmentName = (name: string): boolean => NAME.test(name);
export const isWholeName = (name: string): boolean => name.includes("-whole.");
export const revisionOf = (name: string): number => Number.parseInt(name, 10);

export const pack = (text: string): Promise<Uint8Array> => promisify(gzip)(text, { level: 1 });

/** `where` names the file in a message. */
export async function unpack(bytes: Uint8Array, where: string): Promise<string> {
  try {
    return (await promisify(gunzip)(bytes)).toString();
  } catch (error) {
    throw new ChidoriError("DAMAGED", `${where} is damaged: ${messageOf(error)}.`);
  }
}

export function parseSegment(text: string, where: string): Segment {
  const segment: Segment = JSON.parse(text);
  if (segment.version <= MIRROR_VERSION) return segment;
  const cause = `${where} has format ${segment.version}, which is newer than the ${MIRROR_VERSION} that this Chidori reads.`;
  throw new ChidoriError("NEWER_FORMAT", cause, "Upgrade Chidori to read it.");
}

/** The actors that a whole copy and its descendants, oldest first, add up to. */
export function fold(chain: readonly Segment[]): RunImage["actors"] {
  const actors = new Map<string, RunImage["actors"][number]>();
  for (const { record, position, entries, mail } of chain.flatMap((segment) => segment.actors)) {
    const journal = actors.get(record.id)?.entries ?? [];
    journal.length = position;
    for (const entry of entries) journal.push(entry);
    actors.set(record.id, { record, entries: journal, mail });
  }
  return [...actors.values()].sort((a, b) => a.record.ordinal - b.record.ordinal);
}
