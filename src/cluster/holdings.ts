// What a store brings with it into a cluster, and what it gives up when it is taken over.
import { join } from "node:path";
import { keeperKey } from "../calls/abroad.ts";
import type { Host } from "../control/host.ts";
import { ChidoriError } from "../errors.ts";
import { TABLES } from "../store/disk.ts";
import { stateDir } from "../store/location.ts";
import { AGENT_NAMES, MEMBERSHIP, type Reader, SESSION_NAMES } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";
import type { Membership } from "./membership.ts";
import type { Router } from "./router.ts";

const CLAIMS_AT_ONCE = 256;

/** The namespaces of `memory` that a store holds values in. */
function namespacesOf({ tables }: Reader): string[] {
  const namespaces: string[] = [];
  for (
    let [row] = tables.memory.scan([], { limit: 1 });
    row;
    [row] = tables.memory.scan([], { after: [row.key[0] as string, "/"], limit: 1 })
  ) {
    namespaces.push(JSON.parse(`"${row.key[0]}"`));
  }
  return namespaces;
}

/** The address of a row of the `names` table, if it is one that is unique in a cluster. */
export function addressOfName(store: Reader, scope: unknown, id: string | undefined): string | undefined {
  const actor = id !== undefined && (scope === AGENT_NAMES || scope === SESSION_NAMES) ? store.actor(id) : undefined;
  return actor && `${scope}:${actor.session?.id ?? actor.name}`;
}

/** Registers every name and namespace of a store. Throws if another node has one of them. */
export async function claimHoldings(store: Reader, router: Pick<Router, "claim">, life: string): Promise<void> {
  const names = [AGENT_NAMES, SESSION_NAMES].flatMap((scope) =>
    store.tables.names.scan([scope]).flatMap(({ value }) => addressOfName(store, scope, value) ?? []),
  );
  const kept = store.tables.meta.scan(["keeps"]).map(({ value }): string => JSON.parse(value));
  const addresses = [...new Set([...names, ...kept, ...namespacesOf(store).map((namespace) => `memory:${namespace}`)])];
  for (let first = 0; first < addresses.length; first += CLAIMS_AT_ONCE) {
    const claiming = addresses.slice(first, first + CLAIMS_AT_ONCE).map(async (address) => {
      if ((await router.claim(address, life)) === life) return;
      const [, kind, name] = /^(\w+):(.*)$/s.exec(address) ?? [];
      const what = kind === "memory" ? `the memory namespace ${name}` : `the ${kind} ${name}`;
      const remedy = "Join from an empty directory, or run this store in a cluster of its own.";
      throw new ChidoriError("ALREADY_EXISTS", `This store and another node both have ${what}.`, remedy);
    });
    await Promise.all(claiming);
  }
}

export function markNamespacesKept(tx: Tx): void {
  for (const namespace of namespacesOf(tx)) tx.setMeta(keeperKey(`memory:${namespace}`), `memory:${namespace}`);
}

/** Copies the store to a directory beside it, and returns that. */
export async function setAside({ store, dir }: Host, { life }: Membership): Promise<string> {
  const directory = join(stateDir(dir), "set-aside", `${life}-${Date.now()}`);
  await store.disk.backup(directory);
  return directory;
}

/** Empties a store whose contents are now another node's, leaving it with the membership of its next life. */
export function vacate({ store }: Host, next: Membership): Promise<void> {
  const { tables } = store.disk;
  return store.disk.commit(() => {
    const kept = [
      ...tables.meta.scan(["driver"]),
      ...tables.meta.scan(["version"]),
      ...tables.meta.scan(["schedules"]),
    ];
    for (const table of TABLES) tables[table].clear();
    for (const { key, value } of kept) tables.meta.put(key, value);
    tables.meta.put(MEMBERSHIP, JSON.stringify(next));
  });
}
