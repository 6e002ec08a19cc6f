import { TABLES } from "../../src/store/disk.ts";

function compare(a, b) {
  for (let part = 0; part < a.length && part < b.length; part++) {
    if (a[part] === b[part]) continue;
    if (typeof a[part] !== typeof b[part]) return typeof a[part] === "number" ? -1 : 1;
    return a[part] < b[part] ? -1 : 1;
  }
  return a.length - b.length;
}

/** The index of the first row that `isBefore` does not hold for. */
function bisect(rows, isBefore) {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(rows[middle].key)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** What LMDB is to the store: sorted tables and one write lock, shared by the processes of a machine. */
export class MemoryDisk {
  tables = Object.fromEntries(TABLES.map((name) => [name, this.#table(name)]));
  isFull = false;
  #rows = Object.fromEntries(TABLES.map((name) => [name, []]));
  /** Set while a transaction's function runs. */
  #writes;
  #lock = Promise.resolve();

  /** Resolves, when the lock is free, a function that lets it go again. */
  lock() {
    const { promise, resolve } = Promise.withResolvers();
    const turn = this.#lock.then(() => resolve);
    this.#lock = promise;
    return turn;
  }

  /** Runs `write` and takes it back. Its writes exist only in the returned list, until that is synced. */
  draft(write) {
    const writes = [];
    this.#writes = writes;
    try {
      write();
      return writes;
    } finally {
      this.#writes = undefined;
      for (const { table, key, before } of writes.toReversed()) this.#set(table, key, before);
    }
  }

  sync(writes) {
    for (const { table, key, value } of writes) this.#set(table, key, value);
  }

  #set(table, key, value) {
    const rows = this.#rows[table];
    const at = bisect(rows, (other) => compare(other, key) < 0);
    const before = rows[at] && compare(rows[at].key, key) === 0 ? rows[at].value : undefined;
    rows.splice(at, before === undefined ? 0 : 1, ...(value === undefined ? [] : [{ key, value }]));
    return before;
  }

  #table(table) {
    const get = (key) => {
      const row = this.#rows[table][bisect(this.#rows[table], (other) => compare(other, key) < 0)];
      return row && compare(row.key, key) === 0 ? row.value : undefined;
    };
    const put = (key, value) => {
      if (!this.#writes) throw new Error(`${table} was written outside a transaction`);
      this.#writes.push({ table, key, value, before: this.#set(table, key, value) });
    };
    const scan = (prefix, { after, limit, reverse } = {}) => {
      const rows = this.#rows[table];
      let from = bisect(rows, (key) => compare(key, prefix) < 0);
      let to = bisect(rows, (key) => compare(key.slice(0, prefix.length), prefix) <= 0);
      if (after && reverse) to = bisect(rows, (key) => compare(key, after) < 0);
      else if (after) from = bisect(rows, (key) => compare(key, after) <= 0);
      return (reverse ? rows.slice(from, to).reverse() : rows.slice(from, to)).slice(0, limit);
    };
    const remove = (key) => put(key, undefined);
    const clear = () => scan([]).map(({ key }) => remove(key));
    return { get, has: (key) => get(key) !== undefined, scan, put, remove, clear };
  }
}
