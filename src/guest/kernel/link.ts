// What an executor and the kernel in its isolate offer each other. Only strings and numbers cross.
import type { GuestSpec } from "../../protocol/activation.ts";

/** The most JSON text in one argument list, result or output. */
export const MAX_VALUE_CHARS = 64 * 2 ** 20;
/** The most JSON text in one report. It must fit in a string, and at three bytes a character in a frame. */
export const MAX_REPORT_CHARS = 256 * 2 ** 20;

/** Why a guest must be replayed elsewhere: it changes frozen built-ins, or found no room for a buffer. */
export type Misfit = "patch" | "memory";

export interface Host {
  /** The `Bundle.code` at an address. */
  bundleCode(address: string): string;
  patchesBuiltins(address: string): boolean;
  /** A built file of src/guest/lazy. */
  lazyCode(file: string): string;
  randomHex(byteCount: number): string;
  /** Makes another context in the same isolate, and returns the exports of its prelude. */
  newContext(): unknown;
}

/** Microtasks run only once a call into the isolate returns, so every turn takes a call of its own. */
export interface Kernel {
  /** Takes an `Activation` and starts its first turn. `opening` is the `Opening` of a new guest. */
  begin(guest: number, activation: string, opening: string | undefined): void;
  /** Starts the next turn. With none left, it returns `DONE` or `MORE` followed by the `Report`, or a `Misfit`. */
  next(guest: number): string | undefined;
  /** Tells the program's console about a rejection that its last turn left unhandled. */
  warn(guest: number, text: string): void;
  drop(guest: number): void;
}

/** The guest has ended and is dropped. */
export const DONE = "0";
export const MORE = "1";

export interface Opening {
  spec: GuestSpec;
  /** Every module gets built-ins of its own, whatever its bundle says. */
  ownRealms: boolean;
}
