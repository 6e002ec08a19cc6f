import { timeOrderedId } from "../ids.ts";
import { type ActorRecord, isSettled } from "../protocol/actor.ts";
import { objectsOf } from "../store/objects.ts";
import type { Tx } from "../store/tx.ts";
import type { Host } from "./host.ts";
import { nameEntryOf, objectsUsedBy } from "./images.ts";

const RUNS_PER_COMMIT = 256;

/** Whether a settled root still matters to something that lives, or holds mail that a restart would read. */
function isNeeded(tx: Tx, root: ActorRecord, family: ActorRecord[]): boolean {
  const [spawner] = tx.readable(root.spawner === undefined ? [] : [root.spawner]);
  return (
    family.some((member) => !isSettled(member.status)) ||
    (spawner !== undefined && !isSettled(spawner.status)) ||
    (root.supervisor !== undefined && tx.tables.actors.has([root.supervisor])) ||
    (root.kind === "supervisor" && root.status === "failed") ||
    (root.kind === "agent" && root.status === "failed" && root.mailCount > 0)
  );
}

/** Removes a root with its descendants and frees their names. */
export function removeRun(tx: Tx, family: readonly ActorRecord[]): void {
  for (const member of family) {
    const named = nameEntryOf(member);
    if (named && tx.named(...named)?.id === member.id) tx.setName(...named, undefined);
    tx.remove(member.id);
  }
}

/** Removes the code and settings that no actor uses any more. */
function sweepObjects(tx: Tx): void {
  const { counters, objects } = tx.tables;
  const uses = counters.scan(["uses"]);
  const unused = uses.filter((row) => row.value === "0");
  if (unused.length === 0) return;
  // The counters do not yet include this transaction's own records.
  const kept = objectsUsedBy(
    tx,
    [...tx.changes.values()].map((change) => change.actor),
  );
  for (const { key, value } of uses) {
    if (value === "0") continue;
    const address = String(key[1]);
    const program = tx.objects.program(address);
    for (const used of [address, ...("modules" in program ? objectsOf(program) : [])]) kept.add(used);
  }
  for (const { key } of unused) counters.remove(key);
  for (const { key } of objects.scan([])) if (!kept.has(String(key[0]))) objects.remove(key);
}

export async function gc(
  { store, clock, dir }: Host,
  { olderThanMs }: { olderThanMs: number },
): Promise<{ removed: number }> {
  const cutoff = Math.max(Math.floor(clock.now() - olderThanMs), 0);
  let removed = 0;
  // A run that settled before the cutoff was born before it, and ids sort by birth.
  for (let before: string | undefined = timeOrderedId(cutoff + 1, ""); before !== undefined; ) {
    const ids: string[] = store.rootIds(
      ["run", "unlisted", "agent", "supervisor"],
      ["completed", "failed", "stopped"],
      RUNS_PER_COMMIT,
      before,
    );
    before = ids.at(-1);
    const gone = await store.write((tx) => {
      const old = tx.readable(ids).filter((root) => isSettled(root.status) && root.since <= cutoff);
      const families = old
        .map((root) => tx.family(root.id))
        .filter((family) => !isNeeded(tx, family[0] as ActorRecord, family));
      for (const family of families) removeRun(tx, family);
      return families.map(([root]) => (root as ActorRecord).id);
    }, true);
    removed += gone.length;
    if (gone.length > 0) await (await import("../rundir/prune.ts")).removeRunDirectories(dir, gone);
  }
  await store.write(sweepObjects, true);
  return { removed };
}
