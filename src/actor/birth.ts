import { ChidoriError } from "../errors.ts";
import { type ActorRecord, DAEMON, isSettled, type RestartPolicy } from "../protocol/actor.ts";
import { type Begin, type Entry, type Files, isEvent } from "../protocol/journal.ts";
import type { Json } from "../protocol/json.ts";
import { DEFAULT_MAILBOX_LIMIT, LONGEST_NAME } from "../protocol/limits.ts";
import { AGENT_NAMES, type Reader, unlessDamaged } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";
import { type BudgetLimits, setBudget } from "./budget.ts";
import { countChild } from "./ending.ts";

/** What every new actor is given. `program` and `settings` are addresses of objects that are already stored. */
export type Birth = Pick<ActorRecord, "kind" | "entry" | "program" | "settings"> &
  Partial<
    Pick<ActorRecord, "id" | "name" | "session" | "spawnSeq" | "spawner" | "idleTimeoutMs" | "supervisor" | "mailLimit">
  > & {
    input: Json;
    files?: Files;
    restart?: Partial<RestartPolicy>;
    budget?: BudgetLimits;
    /** It stays down until it is told to `restart`. */
    held?: boolean;
    /** Made beforehand, for a program that has been shown it already. */
    begin?: Begin;
    /** Entries to start from, in place of a fresh `begin`. */
    journal?: Entry[];
  };

type Place = Pick<ActorRecord, "id" | "root" | "parent" | "ordinal" | "driver" | "resident" | "budgets">;

export function beginning({ now, randomId }: Pick<Tx, "now" | "randomId">, input: Json, files?: Files): Begin {
  return { is: "begin", at: now, seed: randomId().replaceAll("-", ""), input, generation: 0, files };
}

function create(tx: Tx, place: Place, birth: Birth): ActorRecord {
  const { kind, entry, program, restart = {}, journal } = birth;
  const actor: ActorRecord = {
    id: place.id,
    kind,
    root: place.root,
    parent: place.parent,
    ordinal: place.ordinal,
    spawnSeq: birth.spawnSeq,
    spawner: birth.spawner,
    name: birth.name,
    session: birth.session,
    source: kind === "supervisor" ? "" : (tx.objects.program(program).modules[entry]?.path ?? ""),
    entry,
    program,
    settings: birth.settings,
    status: birth.held ? "restarting" : "running",
    since: tx.now,
    createdAt: birth.begin?.at ?? tx.now,
    updatedAt: tx.now,
    waits: [],
    questions: [],
    idleTimeoutMs: birth.idleTimeoutMs,
    restart: {
      mode: restart.mode ?? (kind === "agent" ? "resume" : "never"),
      maxRestarts: restart.maxRestarts ?? 3,
      backoffMs: restart.backoffMs ?? 0,
      poison: restart.poison ?? "fail",
    },
    restarts: 0,
    supervisor: birth.supervisor,
    driver: place.driver,
    epoch: 0,
    resident: place.resident,
    busy: !birth.held,
    chunks: 0,
    entries: 0,
    seen: 0,
    calls: 0,
    generation: 0,
    mailSeq: 0,
    mailCount: 0,
    mailLimit: birth.mailLimit ?? DEFAULT_MAILBOX_LIMIT,
    budgets: place.budgets,
  };
  tx.insert(actor);
  if (birth.budget) setBudget(tx, actor, birth.budget);
  tx.append(actor.id, journal ?? [birth.begin ?? beginning(tx, birth.input, birth.files)]);
  if (journal) actor.seen = journal.filter(isEvent).length;
  if (!birth.held) tx.poked.add(actor.id);
  return actor;
}

/** A run, driven by the process that starts it. */
export function createRun(tx: Tx, id: string, driver: string, birth: Birth): ActorRecord {
  return create(tx, { id, root: id, ordinal: 0, driver, resident: driver === DAEMON }, birth);
}

/** An agent whose record is damaged can never run again, so its name is free. */
export const holderOf = (store: Reader, name: string): ActorRecord | undefined =>
  unlessDamaged(() => store.named(AGENT_NAMES, name));

/** Throws unless `name` is one that a new agent or supervisor may take. */
export function checkAgentName(tx: Tx, name: string): void {
  if (!/^[A-Za-z0-9._-]+$/.test(name) || name.length > LONGEST_NAME) {
    const remedy = `Use up to ${LONGEST_NAME} letters, digits, dots, dashes and underscores.`;
    throw new ChidoriError("INVALID", `${JSON.stringify(name.slice(0, 80))} is not a valid agent name.`, remedy);
  }
  const holder = holderOf(tx, name);
  if (holder && !isSettled(holder.status)) {
    throw new ChidoriError("ALREADY_EXISTS", `The name ${name} is already registered.`, "Stop it or pick another.");
  }
}

export const defaultAgentName = (randomId: string): string => `agent-${randomId.slice(0, 8)}`;

/** A detached agent or a top-level supervisor: a named root that belongs to the daemon. */
export function createResident(tx: Tx, birth: Birth): ActorRecord & { name: string } {
  const name = birth.name ?? defaultAgentName(tx.randomId());
  checkAgentName(tx, name);
  const predecessor = holderOf(tx, name);
  const id = birth.id ?? tx.newId();
  const actor = create(tx, { id, root: id, ordinal: 0, driver: DAEMON, resident: true }, { ...birth, name });
  tx.setName(AGENT_NAMES, name, id);
  if (predecessor) {
    for (const mail of tx.mail(predecessor)) {
      tx.removeMail(predecessor.id, mail);
      tx.putMail(id, mail);
    }
  }
  return actor as ActorRecord & { name: string };
}

/** Throws unless `name` is one that a new actor of the run `root` may take. */
export function checkActorName(tx: Tx, root: string, name: string): void {
  if (name === "" || name === "parent" || name.startsWith("actor-") || name.length > LONGEST_NAME) {
    const remedy = `A name has 1 to ${LONGEST_NAME} characters, is not "parent" and does not start with "actor-".`;
    throw new ChidoriError("INVALID", `The actor name ${JSON.stringify(name.slice(0, 80))} is reserved.`, remedy);
  }
  const holder = tx.named(root, name);
  if (holder && !isSettled(holder.status)) {
    throw new ChidoriError("ALREADY_EXISTS", `The actor name ${name} is already registered.`, "Pick another.");
  }
}

/** A child actor, supervisor or, with a `pid` of its own, branch. */
export function createChild(tx: Tx, parentId: string, birth: Birth, pid?: string): ActorRecord {
  const parent = tx.edit(parentId);
  const isNamed = birth.kind !== "branch" && birth.name !== undefined;
  if (isNamed) checkActorName(tx, parent.root, birth.name as string);
  const root = tx.edit(parent.root);
  const spawned = root.spawned ?? { actors: 0, branches: 0, live: 0 };
  root.spawned = spawned;
  spawned[pid ? "branches" : "actors"]++;
  const id = `${root.id}/${pid ?? `actor-${spawned.actors}`}`;
  parent.liveChildren ??= 0;
  if (isNamed) tx.setName(root.id, birth.name as string, id);
  const { driver, resident, budgets } = parent;
  const ordinal = spawned.actors + spawned.branches;
  const child = create(tx, { id, root: root.id, parent: parentId, ordinal, driver, resident, budgets }, birth);
  countChild(tx, child, 1);
  return child;
}
