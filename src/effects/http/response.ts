// From what came off the wire to what is recorded.
import { isUtf8 } from "node:buffer";
import { promisify } from "node:util";
import { brotliDecompress, gunzip, inflate, inflateRaw, type ZlibOptions } from "node:zlib";
import { messageOf } from "../../errors.ts";
import type { HttpResponse } from "../../protocol/http.ts";
import { MAX_CONTENT_BYTES, overLimit } from "../limits.ts";
import type { Secrets } from "../secrets.ts";
import type { Incoming } from "./connections.ts";

const DECODERS = new Map<string, (bytes: Buffer, options: ZlibOptions) => Promise<Buffer>>([
  ["gzip", promisify(gunzip)],
  ["x-gzip", promisify(gunzip)],
  ["br", promisify(brotliDecompress)],
  // Some servers leave out the zlib header, whose low four bits are 8.
  ["deflate", (bytes, options) => promisify(((bytes[0] ?? 0) & 0x0f) === 8 ? inflate : inflateRaw)(bytes, options)],
]);

/** Undoes `Content-Encoding`. A body in an encoding that was not asked for stays as it came, with its header. */
export async function decompress(incoming: Incoming): Promise<Incoming> {
  const { "content-encoding": encodings, "content-length": _, ...headers } = incoming.headers;
  const names = String(encodings).toLowerCase().split(",");
  const decoders = names.flatMap((name) => DECODERS.get(name.trim()) ?? []);
  if (incoming.bytes.length === 0 || decoders.length < names.length) return incoming;
  let { bytes } = incoming;
  try {
    for (const decode of decoders.reverse()) bytes = await decode(bytes, { maxOutputLength: MAX_CONTENT_BYTES });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") throw new Error(overLimit("the response"));
    throw new Error(`the response is not valid ${encodings}: ${messageOf(error)}`);
  }
  return { ...incoming, headers, bytes };
}

export function toRecord(
  { status, statusText, headers, bytes }: Incoming,
  url: string,
  secrets: Secrets,
): HttpResponse {
  if (isUtf8(bytes)) return { status, statusText, url, headers, body: bytes.toString() };
  // The registry scrubs text; bytes are scrubbed here, before base64 hides them.
  const scrubbed = secrets.isEmpty ? bytes : Buffer.from(secrets.redact(bytes.toString("latin1")), "latin1");
  return { status, statusText, url, headers, body: scrubbed.toString("base64"), encoding: "base64" };
}
