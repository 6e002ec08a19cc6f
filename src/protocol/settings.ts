import type { Json } from "./json.ts";

export type Decision = "always_allow" | "ask_before" | "never_allow";

export interface Policy {
  rules?: { target: string; decision: Decision; match_args?: Json; reason?: string }[];
  default?: Decision;
  default_reason?: string;
}

export interface Price {
  input_per_mtok: number;
  output_per_mtok: number;
  cache_read_multiplier?: number;
  cache_write_multiplier?: number;
}

/** What a run is started with, keeps for life and hands to its children. It holds no key or secret. */
export interface Settings {
  /** The default model. */
  model: string;
  /** The strictest answer among these and the driver's own policy applies. */
  policies: Policy[];
  workspaceRoot: string;
  /** If set, the only registry tools that may be used. */
  tools?: string[];
  /** Prices by model prefix, ahead of the built-in ones. */
  pricing?: Record<string, Price>;
}
