import { type ActorKind, type ActorRecord, type ActorStatus, isSettled } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";
import type { Rack } from "../store/indexes.ts";
import { AGENT_NAMES, type Reader } from "../store/reader.ts";
import type { ActorView, Control, ListRequest, Page } from "./control.ts";
import type { Host } from "./host.ts";
import { resolveTarget } from "./targets.ts";
import { viewOf } from "./views.ts";

const ROOT_KINDS: ActorKind[] = ["run", "agent", "supervisor"];
const STATUSES: ActorStatus[] = ["running", "waiting", "paused", "restarting", "completed", "failed", "stopped"];

export const holdsItsName = (store: Reader, { id, name, parent }: ActorRecord): boolean =>
  name === undefined || parent !== undefined || store.tables.names.get([AGENT_NAMES, name]) === id;

export const liveAgents = (store: Reader): number =>
  store.census().actors.reduce((sum, row) => sum + (row.kind === "agent" && !isSettled(row.status) ? row.count : 0), 0);

/** Strikes off drivers that have died, so that no run is reported as being executed by one. */
export async function checkDrivers({ runtime: { drivers } }: Host, actors: readonly ActorRecord[]): Promise<void> {
  const others = new Set(
    actors.filter((actor) => actor.busy && actor.driver !== drivers.me.id).map((actor) => actor.driver),
  );
  for (const driver of others) await drivers.ring(driver);
}

export async function list(host: Host, request: ListRequest): Promise<Page<ActorView>> {
  const { store } = host;
  const { kinds = ROOT_KINDS, statuses = STATUSES, limit, after, sessions } = request;
  const racks: Rack[] = kinds.includes("run") && !sessions ? [...kinds, "unlisted"] : kinds;
  const isWanted = (root: ActorRecord): boolean =>
    statuses.includes(root.status) && (kinds.includes("run") || holdsItsName(store, root));
  const roots: ActorRecord[] = [];
  let next = after;
  // Statuses share shelves, so a page of ids can hold few that are wanted.
  for (let pages = 0; pages < 20 && roots.length < limit && (pages === 0 || next !== undefined); pages++) {
    const wanted = limit - roots.length;
    const ids = store.rootIds(racks, statuses, wanted + 1, next);
    roots.push(...store.readable(ids.slice(0, wanted)).filter(isWanted));
    next = ids.length > wanted ? ids[wanted - 1] : undefined;
  }
  await checkDrivers(host, roots);
  return { items: roots.map((root) => viewOf(host, root)), next };
}

/** A page ends with a whole commit, so it can hold a few more entries than `limit`. */
export function journal({ store }: Host, { target, after, limit }: Parameters<Control["journal"]>[0]): Page<Entry> {
  const actor = resolveTarget(store, target);
  const items: Entry[] = [];
  let chunk = Number(after ?? 0);
  while (chunk < actor.chunks && items.length < limit)
    for (const entry of store.chunk(actor.id, chunk++)) items.push(entry);
  return { items, next: chunk < actor.chunks ? String(chunk) : undefined };
}
