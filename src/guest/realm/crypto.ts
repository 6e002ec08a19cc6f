import type { Scope } from "../scope.ts";

/** Lazy globals. */
declare const SubtleCrypto: new () => object;

const MAX_RANDOM_BYTES = 65_536;

export function createCrypto(scope: Scope): object {
  let subtle: object | undefined;
  return {
    getRandomValues<T>(array: T): T {
      if (!ArrayBuffer.isView(array) || !/Int/i.test(String(Reflect.get(array, Symbol.toStringTag)))) {
        throw new DOMException("getRandomValues takes a typed array of integers", "TypeMismatchError");
      }
      if (array.byteLength > MAX_RANDOM_BYTES) {
        throw new DOMException(`getRandomValues fills at most ${MAX_RANDOM_BYTES} bytes`, "QuotaExceededError");
      }
      new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(scope.randomBytes(array.byteLength));
      return array;
    },
    randomUUID(): string {
      const digits = Array.from(scope.randomBytes(16), (byte, index) => {
        const versioned = index === 6 ? (byte & 0x0f) | 0x40 : index === 8 ? (byte & 0x3f) | 0x80 : byte;
        return (index >= 4 && index <= 10 && index % 2 === 0 ? "-" : "") + versioned.toString(16).padStart(2, "0");
      });
      return digits.join("");
    },
    get subtle(): object {
      subtle ??= new SubtleCrypto();
      return subtle;
    },
  };
}
