// Gives a run that starts from another's journal the child actors that it had at that point.
import { finish } from "../actor/ending.ts";
import { argsOf } from "../actor/ledger.ts";
import { transplanted } from "../actor/rewind.ts";
import type { StoreCalls } from "../actor/store-call.ts";
import { findInRun } from "../calls/actors.ts";
import { ChidoriError } from "../errors.ts";
import { type ActorRecord, DOWN, isSettled, pidOf } from "../protocol/actor.ts";
import { guestSpecOf } from "../protocol/guest-spec.ts";
import { type Call, type Entry, isEvent } from "../protocol/journal.ts";
import { isObject } from "../protocol/json.ts";
import type { Pinned } from "../protocol/program.ts";
import type { Settings } from "../protocol/settings.ts";
import { dryReplay } from "../replay/dry-replay.ts";
import { exchangesOf, type Family, pidNumber, type Spawn } from "../replay/family.ts";
import type { Tx } from "../store/tx.ts";
import type { Host } from "./host.ts";

/** What a `StartRequest` can take over from an earlier run, besides its `journal`. */
export interface Legacy {
  /** Its descendants' journals, by pid. With these, even if there are none, the actors that were spawned are made. */
  actorJournals?: Record<string, Entry[]>;
  /** In place of this process's own. */
  inherited?: Pick<Settings, "workspaceRoot" | "pricing" | "tools">;
}

/** Later spawns go on from the pids that the journals have taken. */
export function reservePids(root: ActorRecord, spawns: readonly Spawn[]): void {
  const actors = spawns.reduce((most, { members }) => Math.max(most, pidNumber(members.at(-1)?.pid)), 0);
  if (actors > 0) root.spawned = { branches: 0, live: 0, ...root.spawned, actors };
}

/**
 * Leaves out the spawns of any actor whose code would not have made them. Journals can come from a client, which must
 * not get to run a module of its choosing. That actor goes on to fail with the divergence.
 */
export async function withGenuineSpawns(host: Host, family: Family, { program, objects }: Pinned, settings: Settings) {
  const trusted = new Set<string>();
  const genuine = () => family.spawns.filter(({ spawner }) => trusted.has(spawner));
  for (const pid of new Set(family.spawns.map(({ spawner }) => spawner))) {
    const member = genuine()
      .flatMap(({ members }) => members)
      .find((each) => each.pid === pid);
    const [begin, ...rest] = family.journals.get(pid) ?? [];
    if (begin?.is !== "begin" || (pid !== "run" && !member)) continue;
    const entry = pid === "run" ? program.entry : (`root:${member?.source}` as const);
    if (!program.modules[entry]) continue;
    const { difference } = await dryReplay({
      sandbox: host.sandbox(),
      spec: guestSpecOf({ id: pid, entry }, program, settings, host.guestEnvironment()),
      objects: (address) => objects[address] ?? host.store.objects.text(address),
      entries: [pid === "run" ? begin : { ...begin, input: begin.input ?? member?.input ?? {} }, ...rest],
    });
    if (!difference) trusted.add(pid);
  }
  return { ...family, spawns: genuine() };
}

export function recreateActors(tx: Tx, calls: StoreCalls, root: ActorRecord, family: Family): void {
  const find = (pid: string) => (pid === "run" ? root : tx.actor(`${root.id}/${pid}`));
  const findLive = (pid: string) => {
    const actor = find(pid);
    return actor && !isSettled(actor.status) ? tx.edit(actor.id) : undefined;
  };
  /** False if it is refused now, as when a module has gone. The program hears of that when it names the actor. */
  const repeat = (actor: ActorRecord, call: Call): boolean => {
    try {
      calls.get(call.fn)?.start?.(argsOf({ call }), { tx, actor, seq: call.seq, key: "", payload: undefined });
      return true;
    } catch (error) {
      if (!(error instanceof ChidoriError)) throw error;
      return false;
    }
  };

  for (const { spawner: spawnerPid, call, members } of family.spawns) {
    const spawner = findLive(spawnerPid);
    if (!spawner || members.some(({ pid }) => find(pid))) continue;
    // An earlier holder of a name had ended by then, even if nobody saw it.
    for (const { name } of members) if (typeof name === "string") tx.setName(root.id, name, undefined);
    root.spawned = { branches: 0, live: 0, ...root.spawned, actors: pidNumber(members[0]?.pid) - 1 };
    if (!repeat(spawner, call)) continue;
    for (const { pid } of members) {
      const [actor, journal] = [findLive(pid), family.journals.get(pid)];
      if (actor?.kind === "actor" && journal) replaceJournal(tx, actor, transplanted(journal));
    }
    const top = members[0]?.pid as string;
    const ending = family.endings.get(top);
    if (ending) settleAs(tx, findLive(top) as ActorRecord, ending);
  }

  for (const [pid, journal] of family.journals) {
    const actor = findLive(pid);
    if (!actor) continue;
    for (const { call, args } of exchangesOf(journal)) {
      const watched = call.fn === "monitor_actor" && findInRun(tx, root.id, String(args.target));
      if (watched && !family.hasHeard(pid, pidOf(watched))) repeat(actor, call);
    }
    for (const mail of tx.mail(actor)) {
      const isOldNews = mail.name === DOWN && isObject(mail.from) && family.hasHeard(pid, String(mail.from.id));
      if (isOldNews) tx.removeMail(actor.id, mail);
    }
  }
  for (const { to, message } of family.unread) {
    const receiver = findLive(to);
    if (receiver) tx.putMail(receiver.id, message);
  }
}

function replaceJournal(tx: Tx, actor: ActorRecord, journal: Entry[]): void {
  const [begin, ...rest] = journal;
  if (begin?.is !== "begin") return;
  // Call records do not hold an actor's input, but the call that spawned it does.
  const input = begin.input ?? tx.begin(actor).input;
  tx.clearJournal(actor.id);
  tx.append(actor.id, [{ ...begin, input, generation: 0 }, ...rest]);
  // To a supervisor, a child that has seen nothing is on its first start, which keeps the journal.
  if (!actor.supervisor) actor.seen = journal.filter(isEvent).length;
}

function settleAs(tx: Tx, actor: ActorRecord, ending: NonNullable<ReturnType<Family["endings"]["get"]>>): void {
  const error = typeof ending.error === "string" ? ending.error : undefined;
  if (ending.status !== "stopped") tx.append(actor.id, [{ is: "end", at: tx.now, value: ending.output, error }]);
  actor.orders = undefined;
  actor.restarts = Number(ending.restarts) || 0;
  finish(tx, actor, ending.status, error);
}
