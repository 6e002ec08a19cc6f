// Brings the store's named agents and supervisors into line with a manifest, in one transaction.
import { checkAgentName, createResident, holderOf } from "../actor/birth.ts";
import { configureSupervisor, reassign, startHeld } from "../actor/supervision.ts";
import type { Host } from "../control/host.ts";
import { provision } from "../control/launch.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import { DEFAULT_MAILBOX_LIMIT } from "../protocol/limits.ts";
import type { Pinned, Program } from "../protocol/program.ts";
import type { Tx } from "../store/tx.ts";
import type { KeptAgent, KeptSupervisor } from "./manifest.ts";

export type Kept = KeptAgent | KeptSupervisor;

export const withDescendants = (entry: Kept): Kept[] => [
  entry,
  ...("children" in entry ? entry.children.flatMap(withDescendants) : []),
];

/** What a supervisor is given for a program. */
const noCode = (dir: string): Pinned => ({
  program: { root: dir, cwd: dir, entry: "root:", modules: {}, tools: [], files: {} },
  objects: {},
});

const entryBundleOf = ({ modules, entry }: Program) => modules[entry]?.bundle;

/** The actor that an entry already stands for. One that completed by itself is replaced; a supervisor's child is not. */
function incumbent(tx: Tx, entry: Kept): ActorRecord | undefined {
  const holder = holderOf(tx, entry.name);
  if (holder?.kind !== ("children" in entry ? "supervisor" : "agent")) return undefined;
  return holder.status === "completed" && !holder.supervisor ? undefined : holder;
}

/** `code` holds each agent's program, by file. Returns the agents that live on with other code than that. */
export function keepAlive(host: Host, tx: Tx, tops: Kept[], code: Map<string, Pinned>): { outdated: KeptAgent[] } {
  // A transaction has no undo, so whatever can be refused is refused before the first write.
  for (const entry of tops.flatMap(withDescendants)) if (!incumbent(tx, entry)) checkAgentName(tx, entry.name);
  const outdated: KeptAgent[] = [];

  function keepAgent(entry: KeptAgent, supervisor: string | undefined): ActorRecord {
    const { name, input, restart, mailboxLimit: mailLimit = DEFAULT_MAILBOX_LIMIT } = entry;
    const pinned = code.get(entry.file) as Pinned;
    const existing = incumbent(tx, entry);
    if (!existing) {
      const held = supervisor !== undefined;
      return createResident(tx, {
        ...provision(host, tx, pinned, entry),
        kind: "agent",
        name,
        input,
        restart,
        mailLimit,
        supervisor,
        held,
      });
    }
    const running = tx.objects.program(existing.nextProgram ?? existing.program);
    if (entryBundleOf(running) !== entryBundleOf(pinned.program)) outdated.push(entry);
    reassign(tx, existing.id, supervisor);
    return Object.assign(tx.edit(existing.id), { restart, mailLimit });
  }

  function keepSupervisor(entry: KeptSupervisor, supervisor: string | undefined): ActorRecord {
    const existing = incumbent(tx, entry);
    const actor = existing
      ? tx.edit(existing.id)
      : createResident(tx, {
          ...provision(host, tx, noCode(host.dir), {}),
          kind: "supervisor",
          name: entry.name,
          input: {},
          supervisor,
          held: true,
        });
    reassign(tx, actor.id, supervisor);
    const specs = entry.children.map((child) =>
      "children" in child
        ? { id: keepSupervisor(child, actor.id).id, lifetime: "permanent" as const }
        : { id: keepAgent(child, actor.id).id, lifetime: child.lifetime, shutdownMs: child.shutdownMs },
    );
    configureSupervisor(tx, actor, entry.flags, specs);
    if (!existing && supervisor === undefined) startHeld(tx, actor);
    return actor;
  }

  for (const entry of tops) {
    if ("children" in entry) keepSupervisor(entry, undefined);
    else keepAgent(entry, undefined);
  }
  return { outdated };
}
