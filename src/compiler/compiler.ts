import type { ModuleRef, Pinned, Program } from "../protocol/program.ts";

/** Turns agent files into programs. A fault in them is a `COMPILE_FAILED` or `NOT_FOUND` error with file and line. */
export interface Compiler {
  /**
   * Bundles `file` with the tool files, modules and templates that it names by literal path. While no file has
   * changed, this is cheap and returns the same object.
   */
  pin(file: string, cwd: string): Promise<Pinned>;
  /** Adds a module that a running program named by a computed path. `objects` holds only what was added. */
  extend(program: Program, ref: ModuleRef): Promise<Pinned>;
  close(): Promise<void>;
}
