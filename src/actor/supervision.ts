// A supervisor as an actor. It has no program: each step reads its orders and its deadline, and writes orders.
import type { ChildSpec } from "../../supervisor/children.ts";
import { DEFAULT_SHUTDOWN_MS, type Flags } from "../../supervisor/spec.ts";
import { newSupervisor } from "../../supervisor/supervisor.ts";
import { ChidoriError } from "../errors.ts";
import { type ActorRecord, isSettled } from "../protocol/actor.ts";
import type { Json } from "../protocol/json.ts";
import type { Tx } from "../store/tx.ts";
import { type Birth, createResident } from "./birth.ts";
import { tell } from "./post.ts";
import { SupervisorStep, setSupervision, supervisionOf } from "./supervisor-step.ts";

/** Acts on the supervisor's `orders` and `dueAt`, and leaves them, `busy` and `status` as they should stand. */
export function stepSupervisor(tx: Tx, supervisor: ActorRecord): void {
  new SupervisorStep(tx, supervisor.id).run();
}

/**
 * Gives a supervisor its flags and its listed children, which must name it as their `supervisor`. New children start
 * in order; those that it no longer lists are released.
 */
export function configureSupervisor(tx: Tx, supervisor: ActorRecord, flags: Flags, specs: readonly ChildSpec[]): void {
  if (supervisor.supervision === undefined) {
    setSupervision(supervisor, newSupervisor(flags, specs));
    return;
  }
  const former = supervisedIds(supervisor);
  const step = new SupervisorStep(tx, supervisor.id);
  step.send({ type: "configure", flags, specs });
  if (isSettled(supervisor.status)) step.send({ type: "finish" });
  const kept = new Set(supervisedIds(supervisor));
  for (const id of former) if (!kept.has(id) && tx.actor(id)?.supervisor === supervisor.id) reassign(tx, id, undefined);
  tx.poked.add(supervisor.id);
}

/** Moves an actor to another supervisor, which must then be configured to list it, or leaves it to its own policy. */
export function reassign(tx: Tx, id: string, supervisorId: string | undefined): void {
  const former = tx.require(id).supervisor;
  if (former === supervisorId) return;
  const actor = tx.edit(id);
  actor.supervisor = supervisorId;
  actor.starting = undefined;
  if (former === undefined || !tx.actor(former)) return;
  new SupervisorStep(tx, former).send({ type: "remove", id });
  tx.poked.add(former);
  if (supervisorId === undefined && actor.status === "restarting") startHeld(tx, actor);
}

/** Starts an actor that has no supervisor to do so. */
export function startHeld(tx: Tx, { id, restart, downAs }: ActorRecord): void {
  tell(tx, id, { do: "restart", mode: restart.mode === "clean" ? "clean" : "resume", counted: downAs !== undefined });
}

/** Makes a detached agent that starts under the named supervisor, as its last child. */
export function spawnSupervised(tx: Tx, supervisor: ActorRecord, birth: Birth): ActorRecord & { name: string } {
  const name = supervisor.name ?? supervisor.id;
  if (supervisor.kind !== "supervisor" || supervisor.parent) {
    throw new ChidoriError("INVALID", `${name} is not a supervisor of detached agents.`, "Name one from the manifest.");
  }
  if (isSettled(supervisor.status)) {
    throw new ChidoriError(
      "WRONG_STATE",
      `${name} has ${supervisor.status}.`,
      `Run \`chidori agents restart ${name}\`.`,
    );
  }
  const restart = { ...birth.restart, poison: birth.restart?.poison ?? "dead-letter" };
  const agent = createResident(tx, { ...birth, restart, supervisor: supervisor.id, held: true });
  const lifetime = restart.mode === "never" ? "temporary" : "permanent";
  new SupervisorStep(tx, supervisor.id).send({
    type: "add",
    spec: { id: agent.id, lifetime, shutdownMs: DEFAULT_SHUTDOWN_MS },
  });
  tx.poked.add(supervisor.id);
  return agent;
}

/** The ids of a supervisor's children, in start order. */
export function supervisedIds(supervisor: { supervision?: Json }): string[] {
  return supervisionOf(supervisor).context.children.map(({ id }) => id);
}
