import { bytesOf } from "../byte-view.ts";
import { hashNamed } from "../digest.ts";

export class SubtleCrypto {
  async digest(algorithm: string | { name: string }, data: ArrayBuffer | ArrayBufferView): Promise<ArrayBuffer> {
    const hash = hashNamed(typeof algorithm === "string" ? algorithm : algorithm.name);
    return Uint8Array.from(hash(bytesOf(data))).buffer;
  }
}
