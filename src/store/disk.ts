/** Parts sort in turn, numbers before strings. A text part holds no control character and is short: see `keyPart`. */
export type Key = (string | number)[];

export interface Row {
  key: Key;
  value: string;
}

export interface Scan {
  /** Only rows past this key, in the direction of the scan. */
  after?: Key;
  limit?: number;
  reverse?: boolean;
}

/** Inside `Disk.commit` a table reads its own writes; outside, it reads what was committed and cannot be written. */
export interface Table {
  get(key: Key): string | undefined;
  has(key: Key): boolean;
  /** The rows whose key starts with the parts of `prefix`. */
  scan(prefix: Key, scan?: Scan): Row[];
  put(key: Key, value: string): void;
  remove(key: Key): void;
  clear(): void;
}

export const TABLES = [
  /** The format version, drivers, and small values of the daemon's. */
  "meta",
  /** [id]: its record. */
  "actors",
  /** [id, chunk]: the entries of one commit. */
  "journal",
  /** [id, name, position]: an unread message. */
  "mail",
  /** [driver, when, id]: actors with work in hand or a deadline. */
  "agenda",
  /** [rack, shelf, id] for roots and paused children, by kind and status. */
  "roots",
  /** [parent, "live" or "settled", ordinal]: a child's id. */
  "children",
  /** [scope, name]: an id. */
  "names",
  /** [address]: code and settings. */
  "objects",
  /** [address]: a large string in a journal, with ["of", id, address] and ["for", address, id] for each user. */
  "blobs",
  /** [namespace, key]: an entry of `chidori.memory`. */
  "memory",
  /** [how long it is kept, period, target, key]: sends that must not be delivered twice. */
  "receipts",
  /** [address, position]: what is on its way to another node. */
  "outbox",
  /** [id]: a dead letter. */
  "deadLetters",
  /** ["status", kind, status] and ["uses", address]: counts of actors. ["total", what] and ["spent", model, what]: sums. */
  "counters",
] as const;

export type TableName = (typeof TABLES)[number];
export type Tables = Record<TableName, Table>;

/** An ordered, transactional place to keep text: LMDB, or the simulator's memory. */
export interface Disk {
  readonly tables: Tables;
  /** Runs `write` in a transaction, and resolves once that is durable. If either fails, nothing was written. */
  commit(write: () => void): Promise<void>;
  /** Whether about this much more could be written. */
  hasRoom(bytes: number): boolean;
  /** Makes reads see what other processes have committed. */
  refresh(): void;
  backup(directory: string): Promise<void>;
  close(): Promise<void>;
}
