import type { Runtime } from "../actor/runtime.ts";
import type { World } from "../actor/world.ts";
import type { ChidoriError } from "../errors.ts";
import type { Files } from "../protocol/journal.ts";
import type { Settings } from "../protocol/settings.ts";
import type { TreeNode } from "./control.ts";

/** What a daemon must agree on with the others of its cluster before it acts unasked. */
export interface Placement {
  readonly node: string;
  /** Claims the names, which stay together, for this node. False if the first is another's. */
  claimNames(names: readonly string[]): Promise<boolean>;
  /** True on the one node that is to fire this tick of a schedule. */
  claimTick(schedule: string, dueAtMs: number): Promise<boolean>;
}

export const ALONE: Placement = { node: "local", claimNames: async () => true, claimTick: async () => true };

/** One process's runtime, as the parts of the control service see it. */
export interface Host extends World {
  readonly runtime: Runtime;
  /** The project directory. */
  readonly dir: string;
  placement: Placement;
  /** What a new run's virtual filesystem holds. */
  readonly files: Files | undefined;
  /** The process's own parts, for the supervision tree. */
  readonly parts: Set<() => TreeNode[]>;
  /** Ends each request that is waiting for an actor, when the process shuts down. */
  readonly waiters: Set<(error: ChidoriError) => void>;
  /** What a new run starts with. The same arguments give the same object. */
  settingsFor(projectRoot: string, model?: string, profile?: "untrusted" | "supervised"): Settings;
}
