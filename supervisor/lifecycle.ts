import { createMachine, transition } from "xstate";

export type Life = "running" | "waiting" | "paused" | "restarting" | "completed" | "failed" | "stopped";

export type LifeEvent = "work" | "wait" | "pause" | "go-down" | "come-back" | "complete" | "fail" | "stop";

const ends = { complete: "completed", fail: "failed", stop: "stopped" } as const;
const up = { on: { work: "running", wait: "waiting", pause: "paused", "go-down": "restarting", ...ends } } as const;
/** A settled process stays so until a person or a supervisor brings it back. */
const settled = { on: { "come-back": "running", "go-down": "restarting" } } as const;

/** The life of one supervised process. */
export const lifecycle = createMachine({
  types: { events: {} as { type: LifeEvent } },
  initial: "running",
  states: {
    running: up,
    waiting: up,
    paused: up,
    restarting: { on: { "come-back": "running", "go-down": "restarting", ...ends } },
    completed: settled,
    failed: settled,
    stopped: settled,
  },
});

/** The machine has no context, so each of its few transitions is worked out once. */
const known = new Map<Life, Partial<Record<LifeEvent, Life>>>();

/** Throws on an event that the state does not allow, which xstate would ignore. */
export function nextLife(life: Life, type: LifeEvent): Life {
  const row = known.get(life) ?? {};
  const remembered = row[type];
  if (remembered) return remembered;
  const state = lifecycle.resolveState({ value: life });
  if (!state.can({ type })) throw new Error(`A ${life} process cannot ${type}.`);
  const next = transition(lifecycle, state, { type })[0].value as Life;
  known.set(life, { ...row, [type]: next });
  return next;
}
