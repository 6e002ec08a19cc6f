import type { Result } from "../protocol/journal.ts";
import type { Json } from "../protocol/json.ts";
import type { Settings } from "../protocol/settings.ts";

/**
 * A host call that the outside can see. The runtime performs it once the call is on disk, and journals what it
 * resolves; a throw is journaled as the call's error. Replay returns the record and skips all of this.
 *
 * `args` and `payload` come from the guest, so an effect checks them before it acts.
 */
export type Effect = (call: { args: Json; payload: Json | undefined }, host: EffectHost) => Promise<Result>;

/** What the runtime offers an effect for the length of one call. */
export interface EffectHost {
  readonly runId: string;
  /** The call's number in the run's records. */
  readonly seq: number;
  /** The same when a crash makes the call go out again, and new after a recorded failure. */
  readonly idempotencyKey: string;
  readonly settings: Settings;
  /** Fires when the program aborts the call or the run is cancelled. */
  readonly signal: AbortSignal;
  /** Someone is following the run, so a model's reply should be streamed. */
  readonly followed: boolean;
  /** Puts an action to the policy. Rejects if it is denied, and waits for a person if it must be approved. */
  authorize(target: string, args: Json): Promise<void>;
  /** Marks the call on disk as sent. Rejects with `outcome unknown` if it was marked before a crash. */
  atMostOnce(): Promise<void>;
  /** Holds an upper bound of the call's cost against each budget above it. `estimate` is unused with no budget. */
  reserve(estimate: () => Promise<{ tokens: number; usd: number | undefined; model: string }>): Promise<void>;
  /** The text of a file in the project, as pinned to the run; it is pinned now if this is its first use. */
  pinnedFile(path: string): Promise<string>;
  /** Tells those who follow the run. Nothing is recorded. */
  emit(event: PromptEvent): void;
  /** A line for the stderr of `chidori run`, or the daemon's log. */
  warn(text: string): void;
}

export type PromptEvent = { stream_id: string; seq: number; prompt_type: string | null } & (
  | { type: "prompt_start"; model: string }
  | { type: "prompt_delta"; delta: string }
  | { type: "prompt_end"; error: string | null }
);

/** The outside world as one process reaches it: its keys, secrets, connections and MCP servers. */
export interface Effects {
  /** The effect behind a journal function, or undefined if there is none. */
  get(fn: string): Effect | undefined;
  /** Long-lived helpers, such as MCP servers, for the supervision tree. */
  parts(): { name: string; status: string; restarts: number }[];
  close(): Promise<void>;
}
