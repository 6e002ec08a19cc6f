// Code as it is pinned to a run. Texts are stored once, as objects addressed by `hashOf(text)`.

/** A module as a program names it, with the directory that is tried first: the project root or the launch directory. */
export type ModuleRef = `root:${string}` | `cwd:${string}`;

export interface PinnedModule {
  /** Relative to the project root, with `/` separators. */
  path: string;
  /** The address of its `Bundle`, as JSON. */
  bundle: string;
}

export interface Program {
  /** The project root: the entry file's directory. */
  root: string;
  /** Where the command was launched. */
  cwd: string;
  entry: ModuleRef;
  /** The entry, its tool files, and every module named by a literal path or used so far. */
  modules: Record<ModuleRef, PinnedModule>;
  /** The tool files among `modules`. */
  tools: ModuleRef[];
  /** The address of each of the project's own files (sources and templates), by path relative to the root. */
  files: Record<string, string>;
}

/** One module with everything that it imports. */
export interface Bundle {
  /**
   * The body of a strict async function that evaluates the module graph and returns the entry's exports. Besides
   * globals it uses one free name, `__chidori`: the `ModuleImports` of its scope.
   */
  code: string;
  /** The source map of `code`. Stack frames name a bundle as `bundle:<address>`, with the lines of `code`. */
  map: string;
  /** It appears to change a built-in, so it cannot share frozen ones with other runs. */
  patchesBuiltins: boolean;
}

/** A program with every object that it refers to, ready to be stored or sent. */
export interface Pinned {
  program: Program;
  objects: Record<string, string>;
}

/** Looks an object up by address; throws if it is missing. */
export type ObjectReader = (address: string) => string;
