// What a host calls: a state and an event go in, the next state and the commands to carry out come back.
import { type StateValueFrom, transition } from "xstate";
import { applySpecs, type ChildSpec, nextToStart } from "./children.ts";
import { type Command, type Context, type Moment, type SupervisorEvent, supervisorMachine } from "./machine.ts";
import type { Flags } from "./spec.ts";

/** Plain JSON. A host stores it together with the commands that came with it, and can then lose its memory. */
export interface SupervisorState {
  value: StateValueFrom<typeof supervisorMachine>;
  context: Context;
}

export interface Decision {
  state: SupervisorState;
  commands: Command[];
}

/** A supervisor that waits for `start`. A child may be another supervisor: its host passes the commands between them. */
export const newSupervisor = (flags: Flags, specs: readonly ChildSpec[]): SupervisorState => ({
  value: "exited",
  context: { flags, children: applySpecs([], specs), recentMs: [] },
});

/** An event that asks for what is already so, such as `start` while it runs, changes nothing. */
export function decide(state: SupervisorState, event: SupervisorEvent, moment: Moment): Decision {
  const snapshot = supervisorMachine.resolveState(state);
  const [{ value, context, status, error }, actions] = transition(supervisorMachine, snapshot, { ...event, ...moment });
  if (status === "error") throw error;
  const commands = actions.flatMap((action) => (action.type === "command" ? [action.params] : []));
  return { state: { value, context }, commands };
}

export const isSupervising = ({ value }: SupervisorState): boolean => typeof value === "object";

/** When it needs a `tick`, to end a backoff. */
export function tickDueAtMs(state: SupervisorState): number | undefined {
  const { children, flags } = state.context;
  return isSupervising(state) ? nextToStart(children, flags.strategy)?.dueAtMs : undefined;
}
