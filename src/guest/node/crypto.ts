import { hmac } from "@noble/hashes/hmac.js";
import { bytesOf } from "../byte-view.ts";
import { hashNamed, hashNames } from "../digest.ts";
import { type Data, encoded, toBuffer } from "./support/bytes.ts";
import { scope } from "./support/run.ts";
import { unsupportedMembers } from "./support/unsupported.ts";

interface Digester {
  update(bytes: Uint8Array): unknown;
  digest(): Uint8Array;
  clone(): Digester;
}

class Hash {
  readonly #state: Digester;

  constructor(state: Digester) {
    this.#state = state;
  }

  update(data: Data, encoding?: BufferEncoding): this {
    this.#state.update(toBuffer(data, encoding));
    return this;
  }

  digest(encoding?: BufferEncoding | "buffer"): Buffer | string {
    return encoded(this.#state.digest(), encoding);
  }

  copy(): Hash {
    return new Hash(this.#state.clone());
  }
}

const createHash = (algorithm: string) => new Hash(hashNamed(algorithm).create());

/** Node's random functions return their result, or pass it to a callback if there is one. */
function deliver<T>(value: T, callback: unknown): T | undefined {
  if (typeof callback !== "function") return value;
  queueMicrotask(() => callback(null, value));
}

function draw(count: number): Buffer {
  if (!Number.isInteger(count) || count < 0) throw new RangeError(`The size must be a whole number, not ${count}.`);
  return Buffer.from(scope.randomBytes(count));
}

function randomFillSync<T extends ArrayBuffer | ArrayBufferView>(target: T, offset = 0, count?: number): T {
  const unitBytes = (target as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  const bytes = bytesOf(target);
  bytes.set(draw(count === undefined ? bytes.length - offset * unitBytes : count * unitBytes), offset * unitBytes);
  return target;
}

const DRAW_BYTES = 6;
const DRAW_RANGE = 256 ** DRAW_BYTES;

function randomInt(...args: unknown[]): number | undefined {
  const [min, max] = (typeof args[1] === "number" ? args : [0, args[0]]) as [number, number];
  const range = max - min;
  if (!Number.isSafeInteger(min) || !Number.isSafeInteger(max) || range <= 0 || range >= DRAW_RANGE) {
    throw new RangeError("randomInt takes whole numbers with min < max, less than 2^48 apart.");
  }
  // Draws past the last whole multiple of the range would favour small results.
  const limit = DRAW_RANGE - (DRAW_RANGE % range);
  while (true) {
    const value = draw(DRAW_BYTES).readUIntBE(0, DRAW_BYTES);
    if (value < limit) return deliver(min + (value % range), args.at(-1));
  }
}

function timingSafeEqual(a: ArrayBufferView, b: ArrayBufferView): boolean {
  const [left, right] = [bytesOf(a), bytesOf(b)];
  if (left.length !== right.length) throw new RangeError("Input buffers must have the same byte length");
  return left.reduce((difference, byte, index) => difference | (byte ^ (right[index] ?? 0)), 0) === 0;
}

export default {
  ...unsupportedMembers(
    "crypto",
    `createCipheriv createDecipheriv createECDH createPrivateKey createPublicKey createSecretKey createSign createVerify
     generateKeyPair generateKeyPairSync hkdf hkdfSync KeyObject pbkdf2 pbkdf2Sync scrypt scryptSync sign verify`,
  ),
  createHash,
  createHmac: (algorithm: string, key: Data) => new Hash(hmac.create(hashNamed(algorithm), toBuffer(key))),
  hash: (algorithm: string, data: Data, encoding: BufferEncoding | "buffer" = "hex") =>
    createHash(algorithm).update(data).digest(encoding),
  getHashes: hashNames,
  randomBytes: (count: number, callback?: unknown) => deliver(draw(count), callback),
  randomFillSync,
  randomInt,
  randomUUID: () => crypto.randomUUID(),
  getRandomValues: (target: Uint8Array<ArrayBuffer>) => crypto.getRandomValues(target),
  timingSafeEqual,
  get subtle() {
    return crypto.subtle;
  },
  webcrypto: crypto,
};
