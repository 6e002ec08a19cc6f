import { type ActorRecord, type DeadLetter, pidOf, type Totals } from "../protocol/actor.ts";
import type { Json } from "../protocol/json.ts";
import type { ActorRow, LetterRow, Spend } from "./shapes.ts";

const SHOWN_CHARACTERS = 100_000;
const LISTED_CHARACTERS = 4000;

export const clipped = (text: string, limit = SHOWN_CHARACTERS): string =>
  text.length > limit ? `${text.slice(0, limit).toWellFormed()}…` : text;

/** A value as a person reads it: a string as it is, anything else as indented JSON. */
export const shown = (value: Json, limit?: number): string =>
  clipped(typeof value === "string" ? value : JSON.stringify(value, null, 2), limit);

type Used = Pick<Totals, "inputTokens" | "outputTokens"> & Partial<Totals>;

export const tokensOf = (used: Used): number =>
  used.inputTokens + used.outputTokens + (used.cacheCreationTokens ?? 0) + (used.cacheReadTokens ?? 0);

export function spendOf(actors: ActorRecord[]): Spend {
  const totals = actors.flatMap(({ usage = {} }) => Object.values(usage));
  return {
    usd: totals.reduce((sum, { costUsd }) => sum + costUsd, 0),
    tokens: totals.reduce((sum, used) => sum + tokensOf(used), 0),
    unpriced: totals.some(({ unpricedCalls }) => unpricedCalls > 0),
  };
}

export function actorRow(actor: ActorRecord & { interrupted?: true }, node: string): ActorRow {
  const { id, root, kind, source, since, createdAt, restarts, restartAt, deadline, error, budget } = actor;
  return {
    ...{ id, root, kind, source, node, since, createdAt, restarts, restartAt, deadline },
    label: actor.name ?? actor.session?.id ?? (id === root ? source : pidOf(actor)),
    // A supervisor has nothing to do but wait.
    status: kind === "supervisor" && actor.status === "waiting" ? "running" : actor.status,
    interrupted: actor.interrupted === true,
    mailbox: actor.mailCount,
    waits: actor.waits,
    questions: actor.questions,
    error: error && clipped(error, LISTED_CHARACTERS),
    spend: spendOf([actor]),
    budget: budget && {
      limitUsd: budget.limitUsd,
      limitTokens: budget.limitTokens,
      spentUsd: budget.spentUsd,
      spentTokens: budget.spentTokens,
    },
  };
}

export function letterRow({ id, actorId, agent, name, payload, error, at }: DeadLetter): LetterRow {
  const text = clipped(JSON.stringify(payload, null, 2), LISTED_CHARACTERS);
  return { id, actorId, agent, name, payload: text, error: clipped(error, LISTED_CHARACTERS), at };
}
