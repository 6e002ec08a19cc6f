import { type Birth, beginning, createResident, createRun } from "../actor/birth.ts";
import { checkLimits } from "../actor/budget.ts";
import { type HeadStart, takeHeadStart } from "../actor/head-start.ts";
import { transplanted } from "../actor/rewind.ts";
import { spawnSupervised } from "../actor/supervision.ts";
import { ChidoriError } from "../errors.ts";
import { timeOrderedId } from "../ids.ts";
import { guestSpecOf } from "../protocol/guest-spec.ts";
import { checkNesting } from "../protocol/limits.ts";
import type { Pinned, Program } from "../protocol/program.ts";
import type { Settings } from "../protocol/settings.ts";
import { familyOf } from "../replay/family.ts";
import { SESSION_NAMES } from "../store/reader.ts";
import type { Change, Tx } from "../store/tx.ts";
import { pinCode } from "./code.ts";
import type { ActorView, SpawnRequest, StartRequest } from "./control.ts";
import { type Legacy, recreateActors, reservePids, withGenuineSpawns } from "./fork.ts";
import type { Host } from "./host.ts";
import { findTarget, resolveTarget } from "./targets.ts";
import { waitFor } from "./waiting.ts";

type Wishes = Pick<StartRequest, "model" | "session"> & Legacy;

function settingsOf(host: Host, { root }: Program, { model, session, inherited }: Wishes): Settings {
  const settings = host.settingsFor(root, model, session?.profile);
  return inherited ? { ...settings, ...inherited } : settings;
}

/** Stores code and settings for a new root. */
export function provision(
  host: Host,
  tx: Tx,
  pinned: Pinned,
  wishes: Wishes,
): Pick<Birth, "entry" | "program" | "settings" | "files"> {
  return {
    entry: pinned.program.entry,
    program: tx.objects.putProgram(pinned),
    settings: tx.objects.putSettings(settingsOf(host, pinned.program, wishes)),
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
  const { store, clock, runtime } = host;
  const id = request.runId ?? timeOrderedId(clock.now(), store.randomId());
  const headStart = journal ? undefined : await headStartOf(host, id, pinned, request);
  let isHandedOver = false;
  try {
    const run = await store.write((tx) => {
      if ((session?.id !== undefined && findTarget(tx, `session:${session.id}`)) || (request.runId && tx.actor(id))) {
        throw new ChidoriError("ALREADY_EXISTS", `The session id ${session?.id ?? id} is taken.`, "Pick another.");
      }
      const { entry, program, settings, files } = provision(host, tx, pinned, request);
      const birth = {
        kind: "run",
        entry,
        program,
        settings,
        files,
        input,
        session,
        budget,
        journal,
        begin: headStart?.begin,
      } as const;
      runtime.drivers.register(tx);
      const created = createRun(tx, id, runtime.drivers.me.id, birth);
      if (session?.id !== undefined) tx.setName(SESSION_NAMES, session.id, id);
      created.approvals = approvals;
      if (genuine) recreateActors(tx, host.calls, created, genuine);
      if (family) reservePids(created, family.spawns);
      if (headStart) runtime.headStarts.set(id, headStart);
      isHandedOver = true;
      return tx.changes.get(id) as Change;
    });
    return waitFor(host, run.actor, request.until, { newest: run.appends.at(-1)?.entries });
  } finally {
    if (!isHandedOver || runtime.headStarts.delete(id)) headStart?.guest.close();
  }
}

/** Code that is not in the store yet has not been checked against its addresses, and waits for that. */
function headStartOf(
  host: Host,
  id: string,
  { program }: Pinned,
  request: StartRequest & Legacy,
): Promise<HeadStart> | undefined {
  const { store, clock, files } = host;
  if (!store.objects.holds(program)) return undefined;
  const spec = guestSpecOf(
    { id, entry: program.entry },
    program,
    settingsOf(host, program, request),
    host.guestEnvironment(),
  );
  return takeHeadStart(host, spec, beginning({ now: clock.now(), randomId: store.randomId }, request.input, files));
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
