import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import type { Backend } from "../backend.ts";

/** SQLite waits on this thread, so it is brief; a write that finds the file locked is tried again later. */
const BUSY_TIMEOUT_MS = 250;

export function sqliteBackend(file: string): Backend {
  let opened: DatabaseSync | undefined;
  let batch: { writes: (() => unknown)[]; committed: Promise<void> } | undefined;

  function database(create = false): DatabaseSync {
    if (opened) return opened;
    if (create) {
      mkdirSync(dirname(file), { recursive: true });
      closeSync(openSync(file, "a", 0o600));
    } else if (!existsSync(file)) throw new Error("there is no such file");
    const fresh = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS });
    try {
      fresh.exec(
        "CREATE TABLE IF NOT EXISTS chidori_files (folder TEXT, name TEXT, bytes BLOB, PRIMARY KEY (folder, name))",
      );
    } catch (error) {
      fresh.close();
      throw error;
    }
    opened = fresh;
    return fresh;
  }

  /** The writes of one turn share a transaction, and so one sync. */
  function write(sql: string, ...values: (string | Uint8Array)[]): Promise<void> {
    batch ??= { writes: [], committed: setImmediate().then(commit) };
    batch.writes.push(() =>
      database()
        .prepare(sql)
        .run(...values),
    );
    return batch.committed;
  }

  function commit(): void {
    const writes = batch?.writes ?? [];
    batch = undefined;
    const db = database(true);
    try {
      db.exec("BEGIN IMMEDIATE");
      for (const perform of writes) perform();
      db.exec("COMMIT");
    } finally {
      if (db.isTransaction) db.exec("ROLLBACK");
    }
  }

  const column = (sql: string, ...values: string[]) =>
    database()
      .prepare(sql)
      .all(...values)
      .map((row) => Object.values(row)[0]);

  return {
    label: file,
    put: (folder, name, bytes) => write("INSERT OR REPLACE INTO chidori_files VALUES (?, ?, ?)", folder, name, bytes),
    remove: (folder, name) => write("DELETE FROM chidori_files WHERE folder = ? AND name = ?", folder, name),
    get: async (folder, name) =>
      column("SELECT bytes FROM chidori_files WHERE folder = ? AND name = ?", folder, name)[0] as
        | Uint8Array
        | undefined,
    names: async (folder) => column("SELECT name FROM chidori_files WHERE folder = ?", folder).map(String),
    folders: async () => column("SELECT DISTINCT folder FROM chidori_files").map(String),
    close() {
      opened?.close();
      opened = undefined;
    },
  };
}
