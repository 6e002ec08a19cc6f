import { ChidoriError } from "../errors.ts";

/** What one executor enforces. It gets these as its argument. */
export interface Limits {
  /** The longest turn. 0 is no limit. */
  turnMs: number;
  /** The isolate's heap. 0 is no limit. */
  heapMb: number;
  /** It hosts one guest, and these are that run's own limits. */
  alone: boolean;
}

/** A longer turn moves its guest to an executor of its own, since the guests that share one wait for each other. */
const SHARED_TURN_MS = 500;
const SHARED_HEAP_MB = 512;
/** The least in which an isolate starts. */
const MIN_HEAP_MB = 8;
const MAX_SETTING = 2 ** 30;

function setting(env: NodeJS.ProcessEnv, name: string, fallback: number, least: number): number {
  const text = env[name]?.trim();
  if (!text) return fallback;
  const value = Number(text);
  if (/^\d+$/.test(text) && (value === 0 || value >= least)) return Math.min(value, MAX_SETTING);
  throw new ChidoriError("INVALID", `${name} is "${text}".`, `Give a whole number from ${least}, or 0 for no limit.`);
}

/** Shared limits are never above a run's own, so a run that breaks one does so whatever its company. */
export function limitsFrom(env: NodeJS.ProcessEnv): { shared: Limits; alone: Limits } {
  const turnMs = setting(env, "CHIDORI_JS_DEADLINE_MS", 60_000, 1);
  const heapMb = setting(env, "CHIDORI_JS_MEM_CAP_MB", 512, MIN_HEAP_MB);
  return {
    alone: { turnMs, heapMb, alone: true },
    shared: {
      turnMs: Math.min(turnMs || SHARED_TURN_MS, SHARED_TURN_MS),
      heapMb: Math.min(heapMb || SHARED_HEAP_MB, SHARED_HEAP_MB),
      alone: false,
    },
  };
}
