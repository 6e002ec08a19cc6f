// Carries out a supervisor's decisions. Its state and the orders that it gives are written in one transaction, so a
// crash of the process at any point leaves a tree that goes on where it was.
import type { Child, ExitReason } from "../../supervisor/children.ts";
import type { Command, SupervisorEvent } from "../../supervisor/machine.ts";
import { decide, type SupervisorState, tickDueAtMs } from "../../supervisor/supervisor.ts";
import { type ActorRecord, isSettled, type Order, pidOf, type Settled } from "../protocol/actor.ts";
import type { Json } from "../protocol/json.ts";
import { AGENT_NAMES } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";
import { countChild, finish, goDown } from "./ending.ts";
import { LATEST_MS } from "./ledger.ts";
import { tell } from "./post.ts";
import { advance, isUp, lacksParent, note } from "./status.ts";

type Restart = Extract<Order, { do: "restart" }>;

/** What a supervisor's record holds in `supervision`. */
export interface Supervision extends SupervisorState {
  /** How to start each of these children next time, where it is not as usual. */
  revivals?: Record<string, Partial<Restart>>;
}

export const supervisionOf = (supervisor: { supervision?: Json }): Supervision =>
  supervisor.supervision as unknown as Supervision;

export function setSupervision(supervisor: ActorRecord, supervision: Supervision): void {
  supervisor.supervision = supervision as unknown as Json;
}

/** The machine tells a stop that it ordered from any other, which is a person's. */
const EXIT_REASONS: Record<Settled, ExitReason> = { completed: "normal", failed: "crash", stopped: "terminated" };

const isStarting = (actor: ActorRecord): boolean => !!actor.orders?.some((order) => order.do === "restart");

/** One supervisor within one transaction. */
export class SupervisorStep {
  readonly #tx: Tx;
  readonly #self: ActorRecord;

  constructor(tx: Tx, id: string) {
    this.#tx = tx;
    this.#self = tx.edit(id);
  }

  get #children(): Child[] {
    return supervisionOf(this.#self).context.children;
  }

  /** Acts on all its orders, and on a backoff that has ended. */
  run(): void {
    const self = this.#self;
    for (let order = self.orders?.shift(); order; order = self.orders?.shift()) this.#obey(order);
    self.orders = undefined;
    self.busy = false;
    if (!isUp(self)) return;
    if ((tickDueAtMs(supervisionOf(self)) ?? LATEST_MS) <= this.#tx.now) this.send({ type: "tick" });
    self.dueAt = tickDueAtMs(supervisionOf(self));
    advance(this.#tx, self, "wait");
  }

  send(event: SupervisorEvent): void {
    const random = Number.parseInt(this.#tx.randomId().slice(0, 8), 16) / 2 ** 32;
    const { revivals, ...before } = supervisionOf(this.#self);
    const { state, commands } = decide(before, event, { nowMs: this.#tx.now, random });
    setSupervision(this.#self, { ...state, revivals });
    for (const command of commands) this.#carryOut(command);
  }

  #obey(order: Order): void {
    const self = this.#self;
    if (order.do === "restart") {
      if (!isUp(self) && !lacksParent(this.#tx, self)) this.#comeBack(order);
    } else if (self.orphaned) {
      // It was stopped with its children, behind the machine's back. `recover` deals with that.
    } else if (order.do === "child-up") {
      this.send({ type: "child-up", id: order.id });
    } else if (order.do === "child-down") {
      const gaveUp = order.as === "failed" && this.#tx.actor(order.id)?.kind === "supervisor";
      this.send({ type: "child-down", id: order.id, reason: gaveUp ? "shutdown" : EXIT_REASONS[order.as] });
    } else if (order.do === "stop" && isUp(self)) {
      const { as, reason } = order;
      const graceMs = Math.min(order.graceMs, self.stopping?.graceMs ?? LATEST_MS);
      self.stopping = { as, reason, graceMs, deadline: LATEST_MS };
      // A second stop may be in more of a hurry than the first.
      for (const { id, status, shutdownMs } of this.#children)
        if (status === "stopping") this.#stopChild(id, shutdownMs);
      this.send({ type: "shutdown" });
    } else if (order.do === "stop" && !isSettled(self.status)) {
      this.#goDown(order.as, order.reason);
    }
  }

  #comeBack({ mode, skipMessage, counted }: Restart): void {
    const [tx, self] = [this.#tx, this.#self];
    const { orphaned, driver, resident } = self;
    const supervision = supervisionOf(self);
    const revivals: Supervision["revivals"] = {};
    for (const { id } of this.#children) {
      const isCulprit = id === supervision.context.culprit;
      if (mode === "clean") revivals[id] = { mode };
      else if (orphaned) revivals[id] = { mode: "resume" };
      else if (skipMessage && isCulprit) revivals[id] = { skipMessage };
      if (tx.actor(id)?.parent && !isUp(tx.require(id))) Object.assign(tx.edit(id), { driver, resident });
    }
    setSupervision(self, { ...supervision, revivals });
    if (counted) {
      self.restarts++;
      note(tx, self, "restarted");
    }
    if (isSettled(self.status)) countChild(tx, self, 1);
    advance(tx, self, "come-back");
    self.error = self.downAs = self.orphaned = undefined;
    this.send({ type: orphaned ? "recover" : "start" });
  }

  #carryOut(command: Command): void {
    const self = this.#self;
    if (command.do === "start") this.#startChild(command.id, command.isRestart);
    else if (command.do === "stop") this.#stopChild(command.id, command.shutdownMs);
    else if (command.do === "finish") this.#finishChild(command.id);
    else if (command.do === "report-up") {
      if (self.supervisor) tell(this.#tx, self.supervisor, { do: "child-up", id: self.id });
    } else if (self.stopping) this.#goDown(self.stopping.as, self.stopping.reason);
    else this.#goDown("failed", this.#verdict());
  }

  #startChild(id: string, counted: boolean): void {
    const tx = this.#tx;
    const child = tx.actor(id);
    const { revivals = {} } = supervisionOf(this.#self);
    const revival = revivals[id];
    delete revivals[id];
    if (
      !child ||
      (child.name !== undefined && tx.named(child.parent ? child.root : AGENT_NAMES, child.name)?.id !== id)
    ) {
      // While it was down, its name passed to a successor.
      if (child) tx.edit(id).supervisor = undefined;
      this.send({ type: "remove", id });
    } else if (isUp(child)) {
      tell(tx, this.#self.id, { do: "child-up", id });
    } else {
      tell(tx, id, { do: "restart", mode: child.restart.mode === "clean" ? "clean" : "resume", counted, ...revival });
    }
  }

  #stopChild(id: string, shutdownMs = LATEST_MS): void {
    const [tx, self] = [this.#tx, this.#self];
    const child = tx.actor(id);
    if (child && (isUp(child) || isStarting(child))) {
      tell(tx, id, { do: "stop", as: "stopped", graceMs: Math.min(shutdownMs, self.stopping?.graceMs ?? LATEST_MS) });
    } else if (!self.orders?.some((order) => order.do === "child-down" && order.id === id)) {
      // Exactly one report must follow: a second would read as a person's stop.
      tell(tx, self.id, { do: "child-down", id, as: "stopped" });
    }
  }

  #finishChild(id: string): void {
    const tx = this.#tx;
    const child = tx.actor(id);
    if (child?.status !== "restarting" || child.supervisor !== this.#self.id) return;
    if (child.kind === "supervisor") new SupervisorStep(tx, id).send({ type: "finish" });
    finish(tx, tx.edit(id), child.downAs ?? "stopped", child.error);
  }

  /** Under a parent, which may start it again, its children stay held and their mailboxes stay open. */
  #goDown(as: Settled, error: string | undefined): void {
    if (!this.#self.supervisor) this.send({ type: "finish" });
    goDown(this.#tx, this.#self, as, error);
  }

  #verdict(): string {
    const { flags, culprit = "" } = supervisionOf(this.#self).context;
    const child = this.#tx.actor(culprit);
    const last = child && `${child.name ?? pidOf(child)} ${child.downAs}${child.error ? `: ${child.error}` : ""}`;
    return `gave up: restart intensity exceeded (more than ${flags.intensity} in ${flags.periodMs} ms). ${last ?? ""}`;
  }
}
