// What the host and a guest say to each other. Everything here crosses as JSON.
import type { Call, End, Event, Print, Return } from "./journal.ts";
import type { Json } from "./json.ts";
import type { ModuleRef, PinnedModule } from "./program.ts";

export interface GuestSpec {
  /** The actor's id. */
  id: string;
  entry: ModuleRef;
  modules: Record<ModuleRef, PinnedModule>;
  tools: ModuleRef[];
  /** The default model. */
  model: string;
  /** The program's `process.env`. */
  env: Record<string, string>;
  /** A recorded call with other arguments is a warning, not a divergence. */
  lax: boolean;
}

/** A batch of turns. A new guest's first activation is its whole journal; later ones hold only new events. */
export interface Activation {
  events: Event[];
  /**
   * Calls and returns that are in the journal already. A call whose `seq` is here must match it and is not
   * reported; any other call is new. One that has not been made when the events run out is a divergence.
   */
  recorded?: (Call | Return)[];
  /** How many of the events were shown before. Their console output is not reported again. */
  replayed?: number;
  /** Modules pinned since the guest was opened. */
  modules?: Record<ModuleRef, PinnedModule>;
}

export interface Divergence {
  kind: "changed_call" | "missing_call";
  seq: number;
  /** What the program asked for, if it asked. */
  got?: { fn: string; args: Json };
  /** Starts with `Replay divergence at seq <seq>`. */
  message: string;
}

export interface Report {
  /** What is new, in the order in which it happened. */
  entries: (Call | Return | Print)[];
  /** The unrecorded part of each call, by `seq`, that this activation made (new or recorded) and left unsettled. */
  payloads?: Record<number, Json>;
  /** Unsettled calls that the program has aborted. */
  aborts?: number[];
  /** When the program's earliest timer is due. */
  wakeAt?: number;
  /** Set once the handler is done. Its `error` starts with `JavaScript exception: ` and points at the source. */
  end?: End;
  divergence?: Divergence;
}
