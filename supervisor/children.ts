// A supervisor's children in start order, and what each strategy and lifetime does to that list.
import type { Lifetime, Strategy } from "./spec.ts";

/**
 * `normal`: it finished. `crash`: it failed. `shutdown`: it is a supervisor that gave up, or it was told to stop.
 * `terminated`: a person stopped it, which like OTP's `terminate_child` never triggers a restart.
 */
export type ExitReason = "normal" | "crash" | "shutdown" | "terminated";

export interface ChildSpec {
  id: string;
  lifetime: Lifetime;
  /** How long it may take to stop. A supervisor has no limit. */
  shutdownMs?: number;
}

export interface Child extends ChildSpec {
  /**
   * `held`: not running, and to be started. `doomed`: running, and to be stopped when its turn comes. `down`: not
   * running, and staying so.
   */
  status: "held" | "starting" | "up" | "doomed" | "stopping" | "down";
  /** When a held child's backoff ends. Without this, it takes its turn in the ordered start. */
  dueAtMs?: number;
  startedAtMs?: number;
  /** Its exits in a row, each within a period of its start. They set its backoff. */
  streak?: number;
  /** It was added at run time, and is not among the specs. */
  added?: true;
}

export const isRunning = ({ status }: Child): boolean => status !== "held" && status !== "down";

const isLeaving = ({ status }: Child): boolean => status === "doomed" || status === "stopping";

export function isDueRestart(child: Child, reason: ExitReason): boolean {
  // One that was being stopped anyway already has its restart, if any, paid for.
  if (!isRunning(child) || isLeaving(child) || reason === "terminated") return false;
  return child.lifetime === "permanent" || (child.lifetime === "transient" && reason === "crash");
}

/** Whether a child whose exit causes no restart is nevertheless to run again, with its group or its supervisor. */
export const isComingBack = (child: Child, reason: ExitReason): boolean =>
  isLeaving(child) ? child.lifetime !== "temporary" : child.status === "held" && reason !== "terminated";

export const doom = (child: Child): Child =>
  child.status === "starting" || child.status === "up" ? { ...child, status: "doomed" } : child;

/** Marks the group of the child at `dead` to be stopped, and then started again no sooner than `dueAtMs`. */
export function restartGroup(children: Child[], strategy: Strategy, dead: number, dueAtMs: number): Child[] {
  const first = strategy === "one_for_all" ? 0 : dead;
  const last = strategy === "one_for_one" ? dead : children.length - 1;
  return children.map((child, index) => {
    if (index < first || index > last) return child;
    // A transient child that had finished runs again with its group.
    const isHeld = index === dead || (child.status === "down" && child.lifetime !== "temporary");
    return { ...(isHeld ? { ...child, status: "held" } : doom(child)), dueAtMs };
  });
}

/** Children stop one at a time, the last first. */
export const nextToStop = (children: Child[]): Child | undefined =>
  children.some(({ status }) => status === "stopping")
    ? undefined
    : children.findLast(({ status }) => status === "doomed");

/**
 * The held child that starts next, once its `dueAtMs` has come. Children start one at a time, in order, after all
 * stops. Only `one_for_one` children come back independently, so that one's backoff delays no other.
 */
export function nextToStart(children: Child[], strategy: Strategy): Child | undefined {
  const held = children.filter(({ status }) => status === "held");
  const isBusy = children.some((child) => child.status === "starting" || isLeaving(child));
  if (strategy !== "one_for_one") return isBusy ? undefined : held[0];
  const ready = held.filter(({ dueAtMs }) => dueAtMs !== undefined || !isBusy);
  return ready.sort((a, b) => (a.dueAtMs ?? 0) - (b.dueAtMs ?? 0))[0];
}

/** Takes the order and lifetimes of `specs`. Children added at run time stay, at the end; other absentees are let go. */
export function applySpecs(children: Child[], specs: readonly ChildSpec[]): Child[] {
  const known = new Map(children.map((child) => [child.id, child]));
  const listed = specs.map((spec): Child => {
    const { added: _, ...child } = known.get(spec.id) ?? { status: "held" };
    known.delete(spec.id);
    return { ...child, ...spec };
  });
  return [...listed, ...known.values().filter(({ added }) => added)];
}
