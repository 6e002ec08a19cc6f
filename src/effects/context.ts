import type { Effect, Effects } from "./effect.ts";
import type { Secrets } from "./secrets.ts";

/** What the process gives its effects once, for as long as it lives. */
export interface EffectContext {
  readonly env: NodeJS.ProcessEnv;
  readonly secrets: Secrets;
  /** A line about the process rather than one run, for stderr or the daemon's log. */
  warn(text: string): void;
}

/** Effects that load together and share connections. The registry makes each group on its first call. */
export interface EffectGroup extends Partial<Pick<Effects, "parts" | "close">> {
  /** By journal function. */
  effects: Record<string, Effect>;
}
