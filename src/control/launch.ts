import { type Birth, createResident, createRun } from "../actor/birth.ts";
import { checkLimits } from "../actor/budget.ts";
import { transplanted } from "../actor/rewind.ts";
import { spawnSupervised } from "../actor/supervision.ts";
import { ChidoriError } from "../errors.ts";
import { checkNesting } from "../protocol/limits.ts";
import type { Pinned } from "../protocol/program.ts";
import { familyOf } from "../replay/family.ts";
import { SESSION_NAMES } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";
import { pinCode } from "./code.ts";
import type { ActorView, SpawnRequest, StartRequest } from "./control.ts";
import { type Legacy, recreateActors, reservePids, withGenuineSpawns } from "./fork.ts";
import type { Host } from "./host.ts";
import { findTarget, resolveTarget } from "./targets.ts";
import { waitFor } from "./waiting.ts";

/** Stores code and settings for a new root. */
export function provision(
  host: Host,
  tx: Tx,
  pinned: Pinned,
  { model, session, inherited }: Pick<StartRequest, "model" | "session"> & Legacy,
): Pick<Birth, "entry" | "program" | "settings" | "files"> {
  const settings = host.settingsFor(pinned.program.root, model, session?.profile);
  return {
    entry: pinned.program.entry,
    program: tx.objects.putProgram(pinned),
    settings: tx.objects.putSettings(inherited ? { ...settings, ...inherited } : settings),
    files: host.files,
  };
}

function checkRequest({ input, budget = {} }: StartRequest | SpawnRequest): void {
  checkNesting(input, "The input");
  checkLimits(budget);
}

export async function start(host: Host, request: StartRequest & Legacy): Promise<ActorView> {
  const { input, session, budget, approvals, actorJournals } = request;
  checkRequest(request);
  const journal = request.journal && transplanted(request.journal);
  if (journal) checkNesting([journal, actorJournals], "The journal");
  const family = journal && familyOf(new Map([...Object.entries(actorJournals ?? {}), ["run", journal]]));
  const pinned = await pinCode(host, request.code, family && [...family.journals.values()].flat());
  const genuine =
    family &&
    actorJournals &&
    (await withGenuineSpawns(host, family, pinned, host.settingsFor(pinned.program.root, request.model)));
  const run = await host.store.write((tx) => {
    const id = request.runId ?? tx.newId();
    if ((session?.id !== undefined && findTarget(tx, `session:${session.id}`)) || (request.runId && tx.actor(id))) {
      throw new ChidoriError("ALREADY_EXISTS", `The session id ${session?.id ?? id} is taken.`, "Pick another.");
    }
    const { drivers } = host.runtime;
    const birth = { ...provision(host, tx, pinned, request), kind: "run", input, session, budget, journal } as const;
    drivers.register(tx);
    const created = createRun(tx, id, drivers.me.id, birth);
    if (session?.id !== undefined) tx.setName(SESSION_NAMES, session.id, id);
    created.approvals = approvals;
    if (genuine) recreateActors(tx, host.calls, created, genuine);
    if (family) reservePids(created, family.spawns);
    return created;
  });
  return waitFor(host, run, request.until);
}

export async function spawn(host: Host, request: SpawnRequest): Promise<{ name: string; runId: string }> {
  const { input, name, restart, budget, mailboxLimit: mailLimit, node = "any", runId: id } = request;
  checkRequest(request);
  if (node !== "any" && node !== host.placement.node) {
    throw new ChidoriError("NOT_FOUND", `There is no node named ${node}.`, "`chidori nodes` shows the nodes.");
  }
  const pinned = await pinCode(host, request.code);
  return host.store.write((tx) => {
    const earlier = id === undefined ? undefined : tx.actor(id);
    if (earlier?.name) return { name: earlier.name, runId: earlier.id };
    const supervisor = request.supervisor === undefined ? undefined : resolveTarget(tx, request.supervisor);
    const birth = {
      ...provision(host, tx, pinned, request),
      id,
      kind: "agent",
      input,
      name,
      restart,
      budget,
      mailLimit,
    } as const;
    const agent = supervisor ? spawnSupervised(tx, supervisor, birth) : createResident(tx, birth);
    return { name: agent.name, runId: agent.id };
  });
}
