import { objectsUsedBy } from "../control/images.ts";
import { hashOf } from "../hash.ts";
import { type ActorRecord, isSettled } from "../protocol/actor.ts";
import type { Reader } from "../store/reader.ts";
import type { ActorCursor, Cursor } from "./outbox.ts";
import { type ActorChange, MIRROR_VERSION, type Segment, segmentName } from "./segments.ts";

// A run is copied whole again only once its deltas have cost about as much as that will. So all copies together
// grow with the run's length, while restoring it reads few files and `continueAsNew` frees the mirror's space too.
const FREE_DELTA_CHARS = 256_000;
const FREE_DELTAS = 200;
const CHARS_WORTH_A_FILE = 10_000;

export interface Copy {
  name: string;
  text: string;
  isWhole: boolean;
  objects: string[];
  /** The cursor once this is in the mirror. */
  cursor: Cursor;
}

/** What the mirror lacks of a run. Synchronous, so that all of it is from one commit. */
export function nextSegment(
  store: Reader,
  run: { id: string; revision: number; cursor: Cursor | undefined },
  place: { mirror: string; dir: string },
): Copy {
  const family = store.family(run.id);
  const chain = chainToExtend(run.cursor, family, place.mirror);
  const actors: ActorChange[] = [];
  const cursors: Record<string, ActorCursor> = {};
  for (const record of family) {
    const copied = chain?.actors[record.id];
    const recordHash = hashOf(JSON.stringify(record)).slice(0, 16);
    if (copied?.recordHash === recordHash) {
      cursors[record.id] = copied;
      continue;
    }
    const { generation } = store.begin(record);
    const from = copied?.generation === generation ? copied : { chunks: 0, entries: 0 };
    const chunks = Array.from({ length: record.chunks - from.chunks }, (_, at) =>
      store.chunk(record.id, from.chunks + at),
    );
    actors.push({ record, position: from.entries, entries: chunks.flat(), mail: store.mail(record) });
    cursors[record.id] = { recordHash, generation, chunks: record.chunks, entries: record.entries };
  }

  const objects = [
    ...objectsUsedBy(
      store,
      actors.map(({ record }) => record),
    ),
  ];
  const segment: Segment = { version: MIRROR_VERSION, parent: chain?.last, dir: place.dir, actors, objects };
  const text = JSON.stringify(segment);
  const name = segmentName(run.revision, !chain);
  const sizes = chain
    ? { wholeChars: chain.wholeChars, deltaChars: chain.deltaChars + text.length, deltas: chain.deltas + 1 }
    : { wholeChars: text.length, deltaChars: 0, deltas: 0 };
  // A finished run is copied whole if it ever changes again, so nothing about its actors need be kept.
  const next = isFinished(family) ? undefined : { mirror: place.mirror, last: name, actors: cursors, ...sizes };
  return { name, text, isWhole: !chain, objects, cursor: { revision: run.revision, chain: next } };
}

const isFinished = (family: ActorRecord[]): boolean => family.every(({ status }) => isSettled(status));

function chainToExtend(cursor: Cursor | undefined, family: ActorRecord[], mirror: string): Cursor["chain"] {
  const chain = cursor?.chain;
  if (chain?.mirror !== mirror || isFinished(family)) return undefined;
  const ids = new Set(family.map(({ id }) => id));
  const isShort =
    chain.deltaChars < FREE_DELTA_CHARS + chain.wholeChars &&
    chain.deltas < FREE_DELTAS + chain.wholeChars / CHARS_WORTH_A_FILE;
  return isShort && Object.keys(chain.actors).every((id) => ids.has(id)) ? chain : undefined;
}
