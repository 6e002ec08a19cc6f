// Stopping an actor, and bringing one back.
import { finish } from "../actor/ending.ts";
import { tell } from "../actor/post.ts";
import { bringUp, comeBack, rewind, standingJournal, startAfresh } from "../actor/recovery.ts";
import { beforeEnd, trailingFailures, transplanted } from "../actor/rewind.ts";
import { isUp, lacksParent } from "../actor/status.ts";
import { PROFILES } from "../effects/policy.ts";
import { ChidoriError } from "../errors.ts";
import { type ActorRecord, isSettled } from "../protocol/actor.ts";
import { isEvent } from "../protocol/journal.ts";
import type { Settings } from "../protocol/settings.ts";
import { AGENT_NAMES } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";
import type { ActorView, Control, RestartRequest, ResumeRequest } from "./control.ts";
import type { Host } from "./host.ts";
import { carryOn, changeTarget } from "./targets.ts";
import { viewOf } from "./views.ts";
import { waitFor } from "./waiting.ts";

const nameOf = (actor: ActorRecord): string => actor.name ?? actor.id;

export async function stop(host: Host, request: Parameters<Control["stop"]>[0]): Promise<ActorView> {
  const { graceMs, as = "stopped", reason } = request;
  const { drivers } = host.runtime;
  const stopping = await changeTarget(host, request.target, (tx, actor) => {
    if (isSettled(actor.status)) return actor;
    const isDriven = actor.driver === drivers.me.id || drivers.isDrivenElsewhere(tx, actor);
    // With nobody to wait for and no supervisor to ask, it is done here and now.
    if (!isDriven && !actor.supervisor && actor.kind !== "supervisor") finish(tx, actor, as, reason);
    else {
      tell(tx, actor.id, { do: "stop", as, reason, graceMs });
      carryOn(host, tx, actor, "end");
    }
    return actor;
  });
  return waitFor(host, stopping, "end");
}

/** Gives an actor and its descendants this process's policy in place of the one that they started under. */
function resettle(host: Host, tx: Tx, actor: ActorRecord, model: string | undefined): void {
  const profile = tx.require(actor.root).session?.profile;
  const policies = [host.policy, ...(profile ? [PROFILES[profile]] : [])];
  const formerModel = tx.objects.settings(actor.settings).model;
  const replaced = new Map<string, string>();
  for (const { id, settings: address } of tx.family(actor.id)) {
    const former = tx.objects.settings(address);
    const settings: Settings = {
      ...former,
      policies,
      model: former.model === formerModel ? (model ?? formerModel) : former.model,
    };
    if (!replaced.has(address)) replaced.set(address, tx.objects.putSettings(settings));
    if (replaced.get(address) !== address) tx.edit(id).settings = replaced.get(address) as string;
  }
}

/** Makes this process the driver of an actor that no other is busy with. */
function takeUp(host: Host, tx: Tx, actor: ActorRecord): void {
  const { drivers } = host.runtime;
  if (drivers.isDrivenElsewhere(tx, actor)) actor.driver = "";
  drivers.adopt(tx, actor.id);
}

export async function resume(host: Host, { target, model, retryFailed, reopen }: ResumeRequest): Promise<ActorView> {
  const resumed = await changeTarget(host, target, (tx, actor) => {
    const settled = isSettled(actor.status);
    if (!settled && host.runtime.drivers.isDrivenElsewhere(tx, actor)) {
      const cause = `${nameOf(actor)} is being driven by another live process (pid ${tx.driver(actor.driver)?.pid}).`;
      throw new ChidoriError("WRONG_STATE", cause, "Let it finish, or stop that process first.");
    }
    if (retryFailed && actor.busy && actor.driver === host.runtime.drivers.me.id) {
      throw new ChidoriError("WRONG_STATE", `${nameOf(actor)} is still running.`, "Let it finish, or cancel it first.");
    }
    const journal =
      retryFailed || (reopen && settled && actor.status !== "stopped") ? standingJournal(tx, actor) : undefined;
    const cut = journal && (retryFailed ? trailingFailures(journal) : beforeEnd(journal));
    if (journal && !cut) {
      throw new ChidoriError(
        "WRONG_STATE",
        `${nameOf(actor)} has no trailing failed calls to retry.`,
        "`chidori trace` shows its calls.",
      );
    }
    if (settled && !cut) return actor;
    takeUp(host, tx, actor);
    if (!host.runtime.drivers.isDaemon) resettle(host, tx, actor, model);
    if (journal && cut) {
      rewind(tx, actor, journal, cut);
      bringUp(tx, actor, { withOrphans: true });
    }
    return actor;
  });
  return viewOf(host, resumed);
}

function checkRestartable(tx: Tx, actor: ActorRecord, { clean }: RestartRequest): void {
  const name = nameOf(actor);
  const isPausedBranch = actor.kind === "branch" && actor.status === "paused" && !actor.fork;
  if (!isSettled(actor.status) && !(clean && isPausedBranch)) {
    throw new ChidoriError("WRONG_STATE", `${name} has not failed or stopped.`, "Stop it first.");
  }
  if (actor.status === "completed" && !clean && actor.kind !== "supervisor") {
    throw new ChidoriError("WRONG_STATE", `${name} has completed.`, "Pass --clean to start it again from its input.");
  }
  if (!actor.parent && actor.name !== undefined && tx.named(AGENT_NAMES, actor.name)?.id !== actor.id) {
    throw new ChidoriError("ALREADY_EXISTS", `The name ${name} has passed to another agent.`);
  }
  if (lacksParent(tx, actor)) {
    throw new ChidoriError("WRONG_STATE", `The parent of ${name} has ended.`, "Restart that instead.");
  }
}

export async function restart(host: Host, request: RestartRequest): Promise<ActorView> {
  const { clean, skipMessage, model } = request;
  const mode = clean ? "clean" : "resume";
  const restarted = await changeTarget(host, request.target, (tx, actor) => {
    checkRestartable(tx, actor, request);
    takeUp(host, tx, actor);
    // An agent that a run spawned stays under that run's policy, whoever restarts it.
    if (!tx.require(actor.root).spawner) resettle(host, tx, actor, model);
    actor.streak = undefined;
    if (request.journal) {
      const journal = transplanted(request.journal);
      startAfresh(tx, actor, journal);
      actor.seen = journal.filter(isEvent).length;
      bringUp(tx, actor, { withOrphans: false });
    } else if (actor.kind === "supervisor" || actor.supervisor) {
      tell(tx, actor.id, { do: "restart", mode, skipMessage, counted: true });
    } else {
      if (isUp(actor)) finish(tx, actor, "stopped");
      comeBack(tx, actor, mode, skipMessage);
      actor.restarts++;
    }
    return actor;
  });
  return viewOf(host, restarted);
}

export const markRolledBack = (host: Host, { target }: { target: string }): Promise<void> =>
  changeTarget(host, target, (tx, actor) => {
    const isWorking =
      actor.busy && (actor.driver === host.runtime.drivers.me.id || tx.driver(actor.driver) !== undefined);
    const refusal =
      (actor.status === "completed" && "has completed, and only a run that did not is rolled back") ||
      (actor.rolledBack && "has already been rolled back") ||
      (isWorking && "is still running; cancel it first");
    if (refusal) throw new ChidoriError("WRONG_STATE", `${nameOf(actor)} ${refusal}.`);
    actor.rolledBack = true;
    // What was undone must not be built on.
    if (!isSettled(actor.status)) {
      finish(tx, actor, "stopped", "rolled back");
      tx.poked.add(actor.id);
    }
  });
