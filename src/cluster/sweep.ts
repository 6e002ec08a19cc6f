import type { Key, TableName, Tables } from "../store/disk.ts";
import { isReplicated, REPLICATED, type Written } from "../store/write-log.ts";

const PAGE = { bytes: 128 * 2 ** 10, rows: 64 };

/** Walks every row of a store, a page at a time, between its commits. */
export class Sweep {
  readonly copied = { bytes: 0, rows: 0 };
  /** Everything before this in the log is superseded once the sweep is over. */
  readonly firstSeq: number;
  #table = 0;
  #after: Key | undefined;

  constructor(firstSeq: number) {
    this.firstSeq = firstSeq;
  }

  get isOver(): boolean {
    return this.#table === REPLICATED.length;
  }

  page(tables: Tables): Written[] {
    const page: Written[] = [];
    for (const limit = this.copied.bytes + PAGE.bytes; this.copied.bytes < limit && !this.isOver; ) {
      const table = REPLICATED[this.#table] as TableName;
      const rows = tables[table].scan([], { after: this.#after, limit: PAGE.rows });
      this.#after = rows.at(-1)?.key;
      if (rows.length === 0) this.#table++;
      for (const { key, value } of rows) {
        if (isReplicated(table, key)) page.push([table, key, value]);
        this.copied.bytes += value.length + 64;
        this.copied.rows++;
      }
    }
    return page;
  }
}
