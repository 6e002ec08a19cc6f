import { randomUUID } from "node:crypto";

/** A version 7 UUID. These sort by age, so new runs share the store's last pages and listing needs no sort. */
export function timeOrderedId(nowMs: number, randomId: string): string {
  const time = nowMs.toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomId.slice(15)}`;
}

export const newRunId = (): string => timeOrderedId(Date.now(), randomUUID());
