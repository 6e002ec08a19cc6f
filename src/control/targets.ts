import { findInRun } from "../calls/actors.ts";
import { ChidoriError } from "../errors.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import { AGENT_NAMES, type Reader, SESSION_NAMES } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";
import type { Until } from "./control.ts";
import type { Host } from "./host.ts";

const BRANCH_ID = /^(.+)-(op[\d.]+-branch-\d+)$/;

/** The part of a target that names its root. */
export const rootPartOf = (target: string): string =>
  /^(agent|session|memory):/.test(target)
    ? target
    : (BRANCH_ID.exec(target)?.[1] ?? (target.split("/", 1)[0] as string));

export function findTarget(store: Reader, target: string): ActorRecord | undefined {
  if (target.startsWith("agent:")) return store.named(AGENT_NAMES, target.slice("agent:".length));
  if (target.startsWith("session:")) {
    const id = target.slice("session:".length);
    const run = store.named(SESSION_NAMES, id) ?? store.actor(id);
    return run?.kind === "run" ? run : undefined;
  }
  const whole = store.actor(target) ?? store.named(AGENT_NAMES, target) ?? store.named(SESSION_NAMES, target);
  const [, head, member] = whole ? [] : (/^([^/]+)\/(.+)$/s.exec(target) ?? BRANCH_ID.exec(target) ?? []);
  const root = head === undefined ? undefined : findTarget(store, head);
  return root && member ? findInRun(store, root.id, member) : whole;
}

export function resolveTarget(store: Reader, target: string): ActorRecord {
  const found = findTarget(store, target);
  if (found) return found;
  const [, kind = "run or agent", name = target] = /^(agent|session):(.*)$/s.exec(target) ?? [];
  const remedy = kind === "agent" ? "`chidori agents list` shows the agents." : "`chidori runs` shows what there is.";
  throw new ChidoriError("NOT_FOUND", `Unknown ${kind} ${JSON.stringify(name.slice(0, 200))}.`, remedy);
}

/** Changes a target in a transaction, after making sure that another process said to drive it is still alive. */
export async function changeTarget<T>(
  { store, runtime: { drivers } }: Host,
  target: string,
  change: (tx: Tx, actor: ActorRecord) => T,
  isSure: (actor: ActorRecord) => boolean = () => false,
): Promise<T> {
  const first = await store.write((tx): { value: T } | { driver: string } => {
    const actor = resolveTarget(tx, target);
    if (!isSure(actor) && drivers.isDrivenElsewhere(tx, actor)) return { driver: actor.driver };
    return { value: change(tx, tx.edit(actor.id)) };
  });
  if ("value" in first) return first.value;
  await drivers.ring(first.driver);
  return store.write((tx) => change(tx, tx.edit(resolveTarget(tx, target).id)));
}

/** Has this process drive a run that has no driver, unless it is a command that only leaves word and exits. */
export function carryOn({ runtime: { drivers } }: Host, tx: Tx, actor: ActorRecord, until: Until): void {
  if (actor.driver === drivers.me.id || drivers.isDrivenElsewhere(tx, actor)) return;
  if (!drivers.isDaemon && until === "accepted") return;
  drivers.adopt(tx, actor.root);
  drivers.adopt(tx, actor.id);
}
