// What a transaction wrote, for a store that has a replica.
import type { Key, Table, TableName, Tables } from "./disk.ts";

/** A row that was put, or with no value removed. */
export type Written = [table: TableName, key: Key, value?: string];

/** A second place that every commit must reach before it counts. */
export interface Replica {
  /** Called last in the transaction. A throw rolls it back. */
  prepare(written: Written[]): void;
  /** Resolves once the replica holds what was prepared. */
  ship(): Promise<void>;
}

/** The rest are derived from these, and are rebuilt wherever the rows are taken in. */
export const REPLICATED = [
  "meta",
  "objects",
  "blobs",
  "journal",
  "mail",
  "actors",
  "names",
  "memory",
  "receipts",
  "outbox",
  "deadLetters",
] as const satisfies TableName[];

/** The kinds of `meta` row that describe this copy of the store, and not what is in it. */
const LOCAL = new Set<Key[number] | undefined>([
  "version",
  "driver",
  "membership",
  "unshipped",
  "outbox",
  "schedules",
  "mirror",
]);

export const isReplicated = (table: TableName, key: Key): boolean => table !== "meta" || !LOCAL.has(key[0]);

/** Notes, inside a transaction, which rows the replica may lack if this process stops now. */
export function noteUnshipped({ meta }: Tables, writer: string, written: readonly Written[]): void {
  if (written.length > 0) meta.put(["unshipped", writer], JSON.stringify(written.map(([table, key]) => [table, key])));
}

/** The store's tables, passing through. */
export class WriteLog {
  readonly tables: Tables;
  #written: Written[] | undefined;

  constructor(tables: Tables) {
    this.tables = { ...tables };
    for (const name of REPLICATED) this.tables[name] = this.#logging(name, tables[name]);
  }

  begin(isWanted: boolean): void {
    this.#written = isWanted ? [] : undefined;
  }

  end(): Written[] | undefined {
    const written = this.#written?.filter(([table, key]) => isReplicated(table, key));
    this.#written = undefined;
    return written;
  }

  #logging(name: TableName, table: Table): Table {
    return {
      ...table,
      put: (key, value) => {
        table.put(key, value);
        this.#written?.push([name, key, value]);
      },
      remove: (key) => {
        table.remove(key);
        this.#written?.push([name, key]);
      },
    };
  }
}
