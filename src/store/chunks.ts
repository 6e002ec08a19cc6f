// A journal is stored as chunks, one for each commit: a checksum, a mark, and the entries as JSON. In a packed
// chunk each large string is replaced by the address of a blob, so that it is stored once however often it is passed on.
import { crc32 } from "node:zlib";
import { hashOf } from "../hash.ts";
import type { Entry } from "../protocol/journal.ts";
import type { Table } from "./disk.ts";

const LARGE_CHARS = 2048;
/** Starts a blob's address. A string that starts with it by chance is made a blob too. */
const BLOB = "\0";

function holdsLargeString(value: unknown): boolean {
  if (typeof value === "string") return value.length >= LARGE_CHARS;
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return value.some(holdsLargeString);
  for (const key in value) if (holdsLargeString((value as Record<string, unknown>)[key])) return true;
  return false;
}

export function encodeChunk(actorId: string, entries: readonly Entry[], blobs: Table): string {
  let addresses: Map<string, string> | undefined;
  const pack = (_key: string, value: unknown): unknown => {
    if (typeof value !== "string" || (value.length < LARGE_CHARS && !value.startsWith(BLOB))) return value;
    addresses ??= new Map();
    if (addresses.has(value)) return BLOB + addresses.get(value);
    const text = JSON.stringify(value);
    const address = hashOf(text);
    addresses.set(value, address);
    if (!blobs.has(["of", actorId, address])) {
      if (!blobs.has([address])) blobs.put([address], text);
      blobs.put(["of", actorId, address], "");
      blobs.put(["for", address, actorId], "");
    }
    return BLOB + address;
  };
  const body = holdsLargeString(entries) ? `+${JSON.stringify(entries, pack)}` : ` ${JSON.stringify(entries)}`;
  return crc32(body).toString(16).padStart(8, "0") + body;
}

/** Throws if the chunk, or a blob of it, is not as it was written. */
export function decodeChunk(chunk: string, blobs: Table): Entry[] {
  if (crc32(chunk.slice(8)) !== Number.parseInt(chunk.slice(0, 8), 16)) throw new Error("its checksum is wrong");
  const unpack = (_key: string, value: unknown): unknown => {
    if (typeof value !== "string" || !value.startsWith(BLOB)) return value;
    const text = blobs.get([value.slice(1)]);
    if (text === undefined || hashOf(text) !== value.slice(1)) throw new Error("a value in it is missing or changed");
    return JSON.parse(text);
  };
  return JSON.parse(chunk.slice(9), chunk[8] === "+" ? unpack : undefined);
}

/** Drops an actor's claim on its blobs, and those that nobody else uses. */
export function releaseBlobs(actorId: string, blobs: Table): void {
  for (const { key } of blobs.scan(["of", actorId])) {
    const address = String(key[2]);
    blobs.remove(key);
    blobs.remove(["for", address, actorId]);
    if (blobs.scan(["for", address], { limit: 1 }).length === 0) blobs.remove([address]);
  }
}
