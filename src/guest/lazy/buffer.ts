import { Buffer } from "buffer/index.js";

// The library predates `equals` on any bytes, and the `base64url` encoding. Its base64 decoder already reads that alphabet.
const isUrlSafe = (encoding: unknown) => typeof encoding === "string" && encoding.toLowerCase() === "base64url";
const { isEncoding } = Buffer;
const encode: (this: Uint8Array, ...args: unknown[]) => string = Buffer.prototype.toString;

/** Makes `method` take `base64url` as `base64` in any argument after the first. */
function readingUrlSafe(method: (...args: never[]) => unknown) {
  return function (this: unknown, ...args: unknown[]) {
    return Reflect.apply(
      method,
      this,
      args.map((arg, index) => (index > 0 && isUrlSafe(arg) ? "base64" : arg)),
    );
  };
}

Object.assign(Buffer, {
  from: readingUrlSafe(Buffer.from),
  byteLength: readingUrlSafe(Buffer.byteLength),
  isEncoding: (encoding: string) => isUrlSafe(encoding) || isEncoding(encoding),
});
Object.assign(Buffer.prototype, {
  equals(this: Buffer, other: Uint8Array): boolean {
    return Buffer.compare(this, other) === 0;
  },
  write: readingUrlSafe(Buffer.prototype.write),
  toString(this: Uint8Array, encoding?: string, start?: number, end?: number): string {
    if (!isUrlSafe(encoding)) return encode.call(this, encoding, start, end);
    return encode.call(this, "base64", start, end).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  },
});

export { Buffer };
