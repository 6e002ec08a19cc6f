import type { Json } from "../protocol/json.ts";
import type { ModuleRef } from "../protocol/program.ts";

export interface CallOptions {
  /** What the host needs to perform the call but must not record. Not evaluated for a call that replay settles. */
  payload?: () => unknown;
  /** Keys of `args` that are recorded but take no part in replay matching. */
  loose?: readonly string[];
  /** Aborts the call on the host, and rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** One instance of a module graph (an entry, a sub-agent or a tool file), and its way to the journal. */
export interface Scope {
  /** The actor's id. */
  readonly actorId: string;
  /** The run's default model. */
  readonly model: string;
  readonly env: Readonly<Record<string, string>>;
  readonly toolFiles: readonly ModuleRef[];
  /** The run's clock. */
  now(): number;
  /** Makes a host call. `args` and the result cross as JSON, and a failure is a plain `Error`. */
  call<T = Json>(fn: string, args: unknown, options?: CallOptions): Promise<T>;
  /** Records a call that never leaves the isolate. Replay skips `compute`. May yield for a commit. */
  local<T = Json>(fn: string, args: unknown, compute: () => unknown): Promise<T>;
  /** Draws true random bytes, recorded as `crypto.random`. */
  randomBytes(count: number): Uint8Array;
  /**
   * Makes a host call whose settling only lets `body` start, and whose recorded outcome is `body`'s. `load`
   * evaluates a fresh instance of a pinned module, whose calls are recorded as this one's children.
   */
  enclose<T = Json>(fn: string, args: unknown, body: (load: ModuleLoader) => Promise<unknown>): Promise<T>;
  /** Evaluates a fresh instance of a pinned module, with no enclosing call. */
  load: ModuleLoader;
  /** Ends the handler, to be started again with `input`. */
  continueAsNew(input: unknown): Promise<never>;
  print(level: "log" | "info" | "debug" | "warn" | "error" | "trace", text: string): void;
  /** Throws `<what> is not allowed inside chidori.step` while a step's function runs. */
  refuseInStep(what: string): void;
  /**
   * State that all scopes of one run share, such as its virtual filesystem: `create` is called once per run. Each
   * bundle and realm has its own copy of that function, so it is known by its name, which must be its alone.
   */
  perRun<T>(create: (run: RunStart) => T): T;
}

export interface RunStart {
  /** The virtual filesystem that the run was started with. */
  files: Record<string, string | null> | undefined;
}

export type ModuleLoader = (ref: ModuleRef) => Promise<ModuleInstance>;

export interface ModuleInstance {
  exports: Record<string, unknown>;
  /** Its own `chidori` object. */
  chidori: unknown;
  /** Applies its `inputSchema` and calls its handler. */
  run(input: Json): Promise<unknown>;
}

/** `__chidori` in a bundle. */
export interface ModuleImports {
  /** The exports of `chidori:agent`. */
  agent: { chidori: unknown; run: unknown; defineTool: unknown };
  /** For the built-in modules that need the run: `fs`, `crypto`, `http`. */
  scope: Scope;
}
