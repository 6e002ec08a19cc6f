/** Anything that JSON can hold. Every value that is recorded, or that passes between modules, is one of these. */
export type AgentJson = null | boolean | number | string | AgentJson[] | JsonObject;
export type JsonObject = { [key: string]: AgentJson };

/** What a program may hand over: `AgentJson`, where an object's members may also be `undefined` and are then dropped. */
export type AgentOutput =
  null | boolean | number | string | readonly AgentOutput[] | { readonly [key: string]: AgentOutput | undefined };

export type LogFields = { readonly [key: string]: AgentOutput | undefined };

export type JsonSchema = { readonly [keyword: string]: unknown };

/** A schema from zod, valibot, arktype or any other library that follows Standard Schema. */
export interface StandardSchemaLike<Output = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => StandardResult<Output> | Promise<StandardResult<Output>>;
  };
}

export type StandardResult<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly StandardIssue[] };

export interface StandardIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export interface RunOptions<Input = unknown> {
  /** Checked before the handler starts. A Standard Schema's result becomes the input. */
  inputSchema?: StandardSchemaLike<Input> | JsonSchema;
}

export interface ParallelOptions {
  /** The most tasks that run at a time. Default: all of them. */
  concurrency?: number;
}

export interface RetryOptions {
  /** Counts all tries. Default 3. */
  attempts?: number;
  /** The wait between tries. Default 0. */
  delayMs?: number;
  /** `"exponential"` doubles the wait each time. Default `"fixed"`. */
  backoff?: "fixed" | "exponential";
}

export type TryCallResult<T> = { ok: true; value: T } | { ok: false; error: string };

/** What a task of `util.parallel` resolves: it is a function, a promise or a plain value. */
export type TaskResult<Task> = Task extends () => infer Result ? Awaited<Result> : Awaited<Task>;

/** Control flow. These record nothing of their own. */
export interface ChidoriUtil {
  /** Starts the tasks in order and resolves their results in that order. The first failure rejects. */
  parallel<const Tasks extends readonly unknown[]>(
    tasks: Tasks,
    options?: ParallelOptions,
  ): Promise<{ -readonly [K in keyof Tasks]: TaskResult<Tasks[K]> }>;
  /** Calls `fn` until it succeeds, and rethrows its last error. */
  retry<T>(fn: () => T | Promise<T>, options?: RetryOptions): Promise<T>;
  /** Turns a throw into a value. */
  tryCall<T>(fn: () => T | Promise<T>): Promise<TryCallResult<T>>;
}

export interface BasicsApi {
  /** Calls the synchronous `fn` once and records its JSON result or its error. Replay skips `fn`. */
  step<T = AgentJson>(name: string, fn: () => T): Promise<T>;
  /** Records a line for `chidori trace` and `chidori agents logs`. */
  log(message: string, fields?: LogFields): Promise<null>;
  /** Records a labelled point in the journal. */
  mark(label?: string, data?: AgentOutput): Promise<null>;
  /** Runs another module to its end, within this run's journal, and resolves its output. */
  callAgent<In = AgentOutput, Out = AgentJson>(path: string, input?: In): Promise<Out>;
  /** Starts the handler again with `input` and an empty journal, which keeps an endless loop cheap to wake. */
  continueAsNew(input?: AgentOutput): Promise<never>;
  util: ChidoriUtil;
}
