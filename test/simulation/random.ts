import { seededRandom } from "../../src/guest/kernel/random.ts";
import { hashOf } from "../../src/hash.ts";

/** Every choice of a simulation, drawn from its seed. */
export function randomFrom(seed) {
  const next = seededRandom(hashOf(String(seed)).slice(0, 32), 0);
  const int = (low, high) => low + Math.floor(next() * (high - low + 1));
  const hex = (digits) => Array.from({ length: digits }, () => int(0, 15).toString(16)).join("");
  return {
    /** Both ends included. */
    int,
    hex,
    chance: (probability) => next() < probability,
    pick: (choices) => choices[int(0, choices.length - 1)],
    some: (low, high, make) => Array.from({ length: int(low, high) }, (_, index) => make(index)),
    uuid: () => [8, 4, 4, 4, 12].map(hex).join("-"),
  };
}
