import { mkdirSync, statfsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Database, open, type RootDatabase } from "lmdb";
import { ChidoriError, messageOf } from "../errors.ts";
import { type Disk, type Key, type Row, type Scan, TABLES, type Table, type Tables } from "./disk.ts";
import { storeFile } from "./location.ts";

/** Sorts after every part that a key can have. */
const LAST = new Uint8Array([0xff]);

function tableOf(database: Database<string>): Table {
  return {
    get: (key) => database.get(key),
    has: (key) => database.doesExist(key),
    put: (key, value) => database.putSync(key, value),
    remove: (key) => database.removeSync(key),
    clear: () => database.clearSync(),
    scan(prefix: Key, { after, limit, reverse = false }: Scan = {}): Row[] {
      const [low, high] = prefix.length > 0 ? [prefix, [...prefix, LAST]] : [];
      const start = after ?? (reverse ? high : low);
      const range = database.getRange({ start, end: reverse ? low : high, exclusiveStart: !!after, limit, reverse });
      const rows: Row[] = [];
      for (const { key, value } of range) rows.push({ key: (Array.isArray(key) ? key : [key]) as Key, value });
      return rows;
    },
  };
}

/** Makes the store's own directory, owner-only, and keeps all but the run directories out of git. */
function prepare(directory: string): void {
  if (mkdirSync(dirname(storeFile(directory)), { recursive: true, mode: 0o700 })) {
    writeFileSync(join(directory, ".gitignore"), "/*\n!/runs/\n");
  }
}

/** Opens, or creates, the store of a state directory. */
export function openLmdb(directory: string): Disk {
  let root: RootDatabase;
  let tables: Tables;
  try {
    prepare(directory);
    // With `overlappingSync`, a commit would resolve before it is durable.
    const options = { path: storeFile(directory), maxDbs: 32, maxReaders: 4096, overlappingSync: false };
    root = open({ ...options, permissionsMode: 0o600 } as typeof options);
    const openTable = (name: string): [string, Table] => [name, tableOf(root.openDB({ name, encoding: "string" }))];
    tables = root.transactionSync(() => Object.fromEntries(TABLES.map(openTable)) as Tables);
  } catch (error) {
    throw new ChidoriError(
      "UNAVAILABLE",
      `Cannot open the store in ${directory}: ${messageOf(error)}.`,
      "Check that it is writable and its disk has room, or restore it from a backup.",
    );
  }
  return {
    tables,
    // Unlike `transaction`, a child transaction is rolled back when `write` throws.
    commit: (write) => root.childTransaction(write),
    freeBytes() {
      const { bavail, bsize } = statfsSync(directory);
      return bavail * bsize;
    },
    refresh: () => root.resetReadTxn(),
    backup(destination) {
      prepare(destination);
      return root.backup(storeFile(destination), true);
    },
    close: () => root.close(),
  };
}
