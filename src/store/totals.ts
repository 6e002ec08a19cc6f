// What all the actors of a store have spent, kept as counters so that reading it costs the same at any size.
import { type ActorRecord, isSettled, type Totals } from "../protocol/actor.ts";
import type { Key, Table } from "./disk.ts";
import { keyPart } from "./keys.ts";

/** Counters are whole numbers, which add and subtract exactly. */
const NANO = 1e9;

export type Spender = Pick<ActorRecord, "usage" | "toolCalls" | "status" | "since">;

export interface StoreTotals {
  byModel: Map<string, Totals>;
  toolCalls: number;
  /** Of the runs and agents that have settled. */
  durationMs: number;
}

export const durationOf = ({ parent, kind, createdAt }: ActorRecord, { status, since }: Spender): number =>
  !parent && kind !== "supervisor" && isSettled(status) ? since - createdAt : 0;

/** What an actor adds to each counter when it is in `state`. */
export function sharesOf(actor: ActorRecord, state: Spender): [Key, number][] {
  const shares: [Key, number][] = [
    [["total", "toolCalls"], state.toolCalls ?? 0],
    [["total", "durationMs"], durationOf(actor, state)],
  ];
  for (const [model, totals] of Object.entries(state.usage ?? {})) {
    for (const [field, value] of Object.entries(totals)) {
      shares.push([["spent", keyPart(model), field], field === "costUsd" ? Math.round(value * NANO) : value]);
    }
  }
  return shares;
}

export function readTotals(counters: Table): StoreTotals {
  const byModel = new Map<string, Totals>();
  for (const [model, rows] of Map.groupBy(counters.scan(["spent"]), ({ key }) => String(key[1]))) {
    const read = (field: keyof Totals): number => Number(rows.find(({ key }) => key[2] === field)?.value ?? 0);
    if (read("calls") === 0) continue;
    byModel.set(model, {
      inputTokens: read("inputTokens"),
      outputTokens: read("outputTokens"),
      cacheCreationTokens: read("cacheCreationTokens"),
      cacheReadTokens: read("cacheReadTokens"),
      costUsd: read("costUsd") / NANO,
      calls: read("calls"),
      unpricedCalls: read("unpricedCalls"),
    });
  }
  const total = (name: string): number => Number(counters.get(["total", name]) ?? 0);
  return { byModel, toolCalls: total("toolCalls"), durationMs: total("durationMs") };
}
