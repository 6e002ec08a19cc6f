import { sha1 } from "@noble/hashes/legacy.js";
import { sha256, sha384, sha512 } from "@noble/hashes/sha2.js";
import type { CHash } from "@noble/hashes/utils.js";

const HASHES = new Map<string, CHash>(Object.entries({ sha1, sha256, sha384, sha512 }));

export const hashNames = (): string[] => [...HASHES.keys()];

/** Takes both Node's spelling and Web Crypto's. */
export function hashNamed(name: string): CHash {
  const hash = HASHES.get(String(name).toLowerCase().replace("-", ""));
  if (hash) return hash;
  throw new DOMException(`Digest "${name}" is not supported. Use ${hashNames().join(", ")}.`, "NotSupportedError");
}
