import { randomUUID } from "node:crypto";

/** What a clustered store remembers of itself. A life lasts from joining until another node takes it over. */
export interface Membership {
  cluster: string;
  node: string;
  life: string;
  commit: number;
  /** What the last sweep copied, and what has been written and removed since. */
  swept: { bytes: number; rows: number };
  since: { bytes: number; removed: number };
}

export const newMembership = (cluster: string, node: string): Membership => ({
  cluster,
  node,
  life: randomUUID(),
  commit: 0,
  swept: { bytes: 0, rows: 0 },
  since: { bytes: 0, removed: 0 },
});
