import { supervisedIds } from "../actor/supervision.ts";
import { type ActorKind, type ActorRecord, type ActorStatus, isSettled, pidOf } from "../protocol/actor.ts";
import { agentStatus } from "../protocol/outcome.ts";
import type { Reader } from "../store/reader.ts";
import type { TreeNode } from "./control.ts";
import type { Host } from "./host.ts";
import { checkDrivers, holdsItsName } from "./listing.ts";
import { resolveTarget } from "./targets.ts";
import { viewOf } from "./views.ts";

const CHILDREN_LISTED = 500;
/** Of the whole tree, whose branches can each be full. */
const NODES_PER_CHILD_LISTED = 20;
const ALIVE: ActorStatus[] = ["running", "waiting", "paused", "restarting"];

function childIdsOf(store: Reader, actor: ActorRecord, limit: number): { ids: string[]; more: number } {
  if (actor.kind === "supervisor") {
    const ids = supervisedIds(actor);
    return { ids: ids.slice(0, limit), more: ids.length - limit };
  }
  if (actor.liveChildren === undefined) return { ids: [], more: 0 };
  const live = store.childIds(actor.id, "live", limit);
  const settled = live.length < limit ? store.childIds(actor.id, "settled", limit - live.length) : [];
  return { ids: [...live, ...settled], more: actor.liveChildren - live.length };
}

function nodeOf(host: Host, actor: ActorRecord): TreeNode {
  const { id, kind, name, parent, restarts, mailCount, status } = actor;
  const isAlive = !isSettled(status) && status !== "restarting";
  return {
    name: name ?? (parent ? pidOf(actor) : (actor.session?.id ?? id)),
    kind,
    status: !isAlive
      ? status
      : kind === "supervisor"
        ? "running"
        : viewOf(host, actor).interrupted
          ? "interrupted"
          : agentStatus(actor),
    restarts,
    children: [],
    id,
    mailbox: mailCount,
  };
}

/** Level by level, so that what is left out of a large tree is its depths. */
function grow(host: Host, tops: ActorRecord[], limit: number): TreeNode[] {
  const queue = tops.map((actor): [ActorRecord, TreeNode] => [actor, nodeOf(host, actor)]);
  for (const [actor, node] of queue) {
    const { ids, more } = childIdsOf(
      host.store,
      actor,
      Math.max(Math.min(limit, limit * NODES_PER_CHILD_LISTED - queue.length), 0),
    );
    const children = host.store.readable(ids);
    if (actor.kind !== "supervisor") children.sort((a, b) => a.ordinal - b.ordinal);
    for (const child of children) {
      const childNode = nodeOf(host, child);
      node.children.push(childNode);
      queue.push([child, childNode]);
    }
    if (more > 0) node.more = more;
  }
  return queue.slice(0, tops.length).map(([, node]) => node);
}

export async function tree(
  host: Host,
  { target, limit = CHILDREN_LISTED }: { target?: string; limit?: number },
): Promise<TreeNode> {
  const { store } = host;
  if (target !== undefined) return grow(host, [resolveTarget(store, target)], limit)[0] as TreeNode;
  const { actors: counts } = store.census();
  let more = 0;
  // What needs attention comes first, so that it is never among what is left out.
  const rootsOf = (kind: ActorKind, groups: ActorStatus[][]): ActorRecord[] => {
    const ids = groups.flatMap((statuses) => store.rootIds([kind], statuses, limit)).slice(0, limit);
    const all = counts.filter((row) => row.kind === kind && groups.flat().includes(row.status));
    if (ids.length === limit) more += all.reduce((sum, row) => sum + row.count, 0) - limit;
    return store.readable(ids.sort()).filter((root) => !root.supervisor && holdsItsName(store, root));
  };
  const moving = ALIVE.filter((status) => status !== "paused");
  const tops = [
    ...rootsOf("supervisor", [["failed"], ALIVE]),
    ...rootsOf("agent", [["failed"], ["paused"], moving]),
    ...rootsOf("run", [["paused"], moving]),
  ];
  await checkDrivers(host, tops);
  const parts = [...host.parts].flatMap((part) => part());
  const system: TreeNode = { name: "system", kind: "system", status: "running", restarts: 0, children: parts };
  const children = [system, ...grow(host, tops, limit)];
  return { name: "root", kind: "root", status: "running", restarts: 0, children, ...(more > 0 && { more }) };
}
