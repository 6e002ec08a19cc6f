import { mkdirSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Database, open, type RootDatabase } from "lmdb";
import { ChidoriError, messageOf } from "../errors.ts";
import { type Disk, type Key, type Row, type Scan, TABLES, type Table, type Tables } from "./disk.ts";
import { storeFile } from "./location.ts";
import { checkHeader, checkLength } from "./soundness.ts";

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

type Stats = Record<
  "pageSize" | "lastPageNumber" | "treeBranchPageCount" | "treeLeafPageCount" | "overflowPages",
  number
>;

/** The file never shrinks: what is deleted from it becomes room inside it. */
function reusableBytes(file: string, databases: Database<string>[]): number {
  const usedBytes = databases
    .map((database) => database.getStats() as Stats)
    .reduce(
      (sum, stats) =>
        sum + (stats.treeBranchPageCount + stats.treeLeafPageCount + stats.overflowPages) * stats.pageSize,
      0,
    );
  return statSync(file).size - usedBytes;
}

/** Why a commit failed comes as a second rejection. */
async function throwCause(error: { commitError?: Promise<never> }): Promise<never> {
  await error.commitError;
  throw error;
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
  let databases: Database<string>[];
  try {
    prepare(directory);
    const path = storeFile(directory);
    checkHeader(path);
    // With `overlappingSync`, a commit would resolve before it is durable. With `eventTurnBatching`, one that fails
    // would also reject a promise that nobody can catch.
    const options = { path, maxDbs: 32, maxReaders: 4096, overlappingSync: false, eventTurnBatching: false };
    root = open({ ...options, permissionsMode: 0o600 } as typeof options);
    const { pageSize, lastPageNumber } = root.getStats() as Stats;
    checkLength(path, (lastPageNumber + 1) * pageSize);
    databases = root.transactionSync(() => TABLES.map((name) => root.openDB({ name, encoding: "string" })));
  } catch (error) {
    throw new ChidoriError(
      "UNAVAILABLE",
      `Cannot open the store in ${directory}: ${messageOf(error)}.`,
      "Check that it is writable and its disk has room, or restore it from a backup.",
    );
  }
  return {
    tables: Object.fromEntries(databases.map((database, index) => [TABLES[index], tableOf(database)])) as Tables,
    // Unlike `transaction`, a child transaction is rolled back when `write` throws.
    commit: (write) => root.childTransaction(write).catch(throwCause),
    hasRoom(bytes) {
      const { bavail, bsize } = statfsSync(directory);
      return bavail * bsize >= bytes || bavail * bsize + reusableBytes(storeFile(directory), databases) >= bytes;
    },
    refresh: () => root.resetReadTxn(),
    backup(destination) {
      prepare(destination);
      return root.backup(storeFile(destination), true);
    },
    close: () => root.close(),
  };
}
