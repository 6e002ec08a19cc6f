// Whole runs, going out of the store and coming in.
import { isUp } from "../actor/status.ts";
import { ChidoriError } from "../errors.ts";
import type { ActorRecord, RunImage } from "../protocol/actor.ts";
import { applyRewinds, isEvent } from "../protocol/journal.ts";
import { checkNesting } from "../protocol/limits.ts";
import { programsOf } from "../store/indexes.ts";
import { objectsOf } from "../store/objects.ts";
import { AGENT_NAMES, type Reader, SESSION_NAMES } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";

/** Every object that these actors need. */
export function objectsUsedBy(store: Reader, actors: readonly ActorRecord[]): Set<string> {
  const programs = new Set(actors.flatMap(programsOf));
  const parts = [...programs].flatMap((address) => objectsOf(store.objects.program(address)));
  return new Set([...programs, ...parts, ...actors.map((actor) => actor.settings)]);
}

export function exportRun(store: Reader, rootId: string): RunImage {
  const family = store.family(rootId).sort((a, b) => a.ordinal - b.ordinal);
  return {
    actors: family.map((record) => ({ record, entries: store.journal(record), mail: store.mail(record) })),
    objects: Object.fromEntries(
      [...objectsUsedBy(store, family)].map((address) => [address, store.objects.text(address)]),
    ),
  };
}

/** The scope and name by which an actor is found, if it has a name. */
export function nameEntryOf({ kind, name, parent, root, session }: ActorRecord): [string, string] | undefined {
  if (session?.id !== undefined) return [SESSION_NAMES, session.id];
  return name === undefined || kind === "branch" ? undefined : [parent ? root : AGENT_NAMES, name];
}

function checkImage(tx: Tx, { actors }: RunImage): void {
  const rootId = actors[0]?.record.id ?? "";
  const known = new Set<string>();
  for (const { record, entries } of actors) {
    const { id, root, parent } = record;
    const isPlaced = id === rootId ? !parent : id.startsWith(`${rootId}/`) && known.has(parent as string);
    if (
      !/^[\w.-]{1,80}(\/[\w.-]{1,80})?$/.test(id) ||
      root !== rootId ||
      !isPlaced ||
      known.has(id) ||
      entries[0]?.is !== "begin"
    ) {
      throw new ChidoriError("INVALID", `The run ${rootId} cannot be imported: its actor ${id} is not well formed.`);
    }
    known.add(id);
  }
  checkNesting(actors, "The run");
  if (tx.actor(rootId)) throw new ChidoriError("ALREADY_EXISTS", `The run ${rootId} is in this store already.`);
}

/** Whatever drove the run before, it now waits to be resumed. */
export function importRun(tx: Tx, image: RunImage): void {
  checkImage(tx, image);
  tx.objects.putAll(image.objects);
  for (const address of objectsUsedBy(
    tx,
    image.actors.map(({ record }) => record),
  ))
    tx.objects.text(address);
  for (const { record, entries, mail } of image.actors) {
    const actor: ActorRecord = {
      ...record,
      driver: "",
      resident: false,
      busy: isUp(record),
      chunks: 0,
      entries: 0,
      mailCount: 0,
    };
    actor.seen = Math.min(actor.seen, applyRewinds(entries).standing.filter(isEvent).length);
    tx.insert(actor);
    tx.append(actor.id, entries);
    for (const message of mail) tx.putMail(actor.id, message, message.seq);
    const named = nameEntryOf(actor);
    if (named && (actor.parent || !tx.named(...named))) tx.setName(...named, actor.id);
  }
}
