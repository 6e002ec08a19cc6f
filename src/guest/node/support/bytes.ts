import { bytesOf } from "../../byte-view.ts";

export type Data = string | ArrayBufferView;

/** A copy, so that the caller can reuse what it passed. */
export const toBuffer = (data: Data, encoding?: BufferEncoding | null): Buffer =>
  typeof data === "string" ? Buffer.from(data, encoding ?? "utf8") : Buffer.from(bytesOf(data));

export const encoded = (bytes: Uint8Array, encoding?: BufferEncoding | "buffer" | null): Buffer | string =>
  encoding && encoding !== "buffer" ? Buffer.from(bytes).toString(encoding) : Buffer.from(bytes);
