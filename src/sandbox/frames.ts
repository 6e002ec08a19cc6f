// The wire between the host and an executor. A frame is the messages of one write; a message is a kind (1 byte), a
// guest (6 bytes), a length (4 bytes) and that much UTF-8, which the executor passes on unread.

export const Kind = {
  /** To the executor: an address, followed by the `Bundle` there. */
  bundle: 1,
  /** To the executor: the `Opening` for the guest's first activation, which follows. */
  open: 2,
  /** To the executor: an `Activation`. */
  activate: 3,
  /** To the executor: the guest is no longer needed. */
  close: 4,
  /** To the host: the executor has started. */
  ready: 5,
  /** To the host: a `Report`. */
  report: 6,
  /** To the host: the guest is gone. The text is a `Fault` of its own, or empty. */
  lost: 7,
} as const;

/** Why a guest cannot go on where it is. `killed` is an executor's death with no other explanation. */
export type Fault = "time" | "memory" | "patch" | "killed";

export interface Message {
  kind: number;
  guest: number;
  text: string;
}

export const ADDRESS_CHARS = 64;
const HEADER_BYTES = 11;
const MAX_TEXT_BYTES = 2 ** 29 - 24;
const KINDS = new Set<number>(Object.values(Kind));

export function encodeFrame(messages: readonly Message[]): Buffer {
  const frame = Buffer.allocUnsafe(messages.reduce((sum, { text }) => sum + HEADER_BYTES + Buffer.byteLength(text), 0));
  let offset = 0;
  for (const { kind, guest, text } of messages) {
    const length = frame.write(text, offset + HEADER_BYTES);
    frame[offset] = kind;
    frame.writeUIntLE(guest, offset + 1, 6);
    frame.writeUInt32LE(length, offset + 7);
    offset += HEADER_BYTES + length;
  }
  return frame;
}

/** Whether a text fits in a message, which is the most that Node can make into a string again. */
export const fitsMessage = (text: string): boolean =>
  text.length * 3 <= MAX_TEXT_BYTES || Buffer.byteLength(text) <= MAX_TEXT_BYTES;

/** Finds the messages in a stream of chunks. Once `read` has thrown, the stream is of no further use. */
export class FrameReader {
  #chunks: Buffer[] = [];
  #heldBytes = 0;
  /** Chunks are joined only when this much is held, so that a long message is copied once. */
  #neededBytes = HEADER_BYTES;

  read(chunk: Buffer): Message[] {
    this.#chunks.push(chunk);
    this.#heldBytes += chunk.length;
    if (this.#heldBytes < this.#neededBytes) return [];
    const bytes = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    const messages: Message[] = [];
    let offset = 0;
    for (;;) {
      this.#neededBytes = HEADER_BYTES;
      if (bytes.length - offset < HEADER_BYTES) break;
      const kind = bytes.readUInt8(offset);
      const length = bytes.readUInt32LE(offset + 7);
      if (!KINDS.has(kind) || length > MAX_TEXT_BYTES) throw new Error("malformed executor frame");
      this.#neededBytes += length;
      const end = offset + this.#neededBytes;
      if (end > bytes.length) break;
      messages.push({ kind, guest: bytes.readUIntLE(offset + 1, 6), text: bytes.toString("utf8", end - length, end) });
      offset = end;
    }
    this.#heldBytes = bytes.length - offset;
    this.#chunks = this.#heldBytes > 0 ? [bytes.subarray(offset)] : [];
    return messages;
  }
}
