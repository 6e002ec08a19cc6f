// A budget sits on one actor and covers its descendants. Before each model call an upper bound of its cost is held
// against every budget above it, so calls in parallel cannot overshoot; when the call settles, the real cost replaces it.
import { ChidoriError } from "../errors.ts";
import { type ActorRecord, type Budget, isSettled, type Question } from "../protocol/actor.ts";
import type { Usage } from "../protocol/journal.ts";
import type { Tx } from "../store/tx.ts";
import { tell } from "./post.ts";

export interface BudgetLimits {
  usd?: number;
  tokens?: number;
}

export interface Cost {
  usd: number;
  tokens: number;
}

const tokensOf = (usage: Omit<Usage, "model">): number =>
  usage.inputTokens + usage.outputTokens + (usage.cacheCreationTokens ?? 0) + (usage.cacheReadTokens ?? 0);

const holdersOf = (tx: Tx, actor: ActorRecord): (ActorRecord & { budget: Budget })[] =>
  (actor.budgets ?? []).map((id) => tx.edit(id) as ActorRecord & { budget: Budget });

function spend(budget: Budget, cost: Cost | undefined): void {
  budget.spentUsd += cost?.usd ?? 0;
  budget.spentTokens += cost?.tokens ?? 0;
}

function fits(budget: Budget, costs: readonly Cost[]): boolean {
  const { limitUsd = Number.POSITIVE_INFINITY, limitTokens = Number.POSITIVE_INFINITY } = budget;
  return (
    costs.reduce((sum, cost) => sum + cost.usd, budget.spentUsd) <= limitUsd &&
    costs.reduce((sum, cost) => sum + cost.tokens, budget.spentTokens) <= limitTokens
  );
}

/** What a family has spent so far. */
export function spentBy(family: readonly ActorRecord[]): Cost {
  const totals = family.flatMap((member) => Object.values(member.usage ?? {}));
  return {
    usd: totals.reduce((sum, total) => sum + total.costUsd, 0),
    tokens: totals.reduce((sum, total) => sum + tokensOf(total), 0),
  };
}

export function checkLimits(limits: BudgetLimits): void {
  for (const limit of [limits.usd, limits.tokens]) {
    if (limit === undefined || (typeof limit === "number" && limit >= 0 && Number.isFinite(limit))) continue;
    throw new ChidoriError(
      "INVALID",
      `A budget of ${typeof limit === "number" ? limit : JSON.stringify(limit)} is not valid.`,
      "Give a number that is 0 or more.",
    );
  }
}

/** Sets the limits that are given, and lets the calls that waited try again. */
export function setBudget(tx: Tx, actor: ActorRecord, limits: BudgetLimits): void {
  if (limits.usd === undefined && limits.tokens === undefined) return;
  if (!actor.budget) {
    const family = tx.family(actor.id);
    const { usd, tokens } = spentBy(family);
    actor.budget = { spentUsd: usd, spentTokens: tokens, held: {}, waiting: [] };
    for (const { id, budgets = [] } of family) tx.edit(id).budgets = [...budgets, actor.id];
  }
  actor.budget.limitUsd = limits.usd ?? actor.budget.limitUsd;
  actor.budget.limitTokens = limits.tokens ?? actor.budget.limitTokens;
  for (const id of new Set([actor.root, ...actor.budget.waiting])) {
    const asking = tx.actor(id)?.questions.some((question) => question.kind === "budget");
    if (!asking) continue;
    const waiter = tx.edit(id);
    waiter.questions = waiter.questions.filter(
      (question) => question.kind !== "budget" || question.holder !== actor.id,
    );
    tx.poked.add(id);
  }
  wake(tx, actor.budget);
}

function wake(tx: Tx, budget: Budget): void {
  for (const id of budget.waiting.splice(0)) tell(tx, id, { do: "recheck" });
}

/**
 * Holds `cost` for the call `key`. `"wait"`: it may fit once the calls in flight have settled. `"asked"`: it cannot,
 * and the actor and its root now show a question.
 */
export function reserve(
  tx: Tx,
  actor: ActorRecord,
  call: { seq: number; key: string },
  { usd, tokens, model }: { usd: number | undefined; tokens: number; model: string },
): "pass" | "wait" | "asked" {
  const holders = holdersOf(tx, actor);
  const hold = `${actor.id}-${call.key}`;
  if (usd === undefined && holders.some(({ budget }) => budget.limitUsd !== undefined)) {
    const remedy = "Give its price in CHIDORI_PRICING, or use a token budget.";
    throw new ChidoriError("INVALID", `A USD budget cannot cover ${model}, which has no known price.`, remedy);
  }
  const cost = { usd: usd ?? 0, tokens };
  for (const { budget } of holders) {
    // A hold that is already there is from before a crash, and the provider may have charged for that try.
    spend(budget, budget.held[hold]);
    delete budget.held[hold];
  }
  const full = holders.find(({ budget }) => !fits(budget, [cost, ...Object.values(budget.held)]));
  if (!full) {
    for (const { budget } of holders) budget.held[hold] = cost;
    return "pass";
  }
  if (!full.budget.waiting.includes(actor.id)) full.budget.waiting.push(actor.id);
  if (fits(full.budget, [cost])) return "wait";
  const ask = (asker: ActorRecord, seq: number): void => {
    if (asker.questions.some((question) => question.kind === "budget" && question.seq === seq)) return;
    const question: Question = { kind: "budget", id: "budget", seq, key: call.key, since: tx.now, holder: full.id };
    asker.questions.push(question);
  };
  ask(actor, call.seq);
  if (actor.parent && !isSettled(tx.require(actor.root).status)) {
    ask(tx.edit(actor.root), 0);
    tx.poked.add(actor.root);
  }
  return "asked";
}

/** Books what a settled call used, and lets go of its hold. */
export function charge(tx: Tx, actor: ActorRecord, key: string, usage: Usage | undefined): void {
  if (usage) {
    const before = actor.usage && Object.hasOwn(actor.usage, usage.model) ? actor.usage[usage.model] : undefined;
    const totals = {
      inputTokens: (before?.inputTokens ?? 0) + usage.inputTokens,
      outputTokens: (before?.outputTokens ?? 0) + usage.outputTokens,
      cacheCreationTokens: (before?.cacheCreationTokens ?? 0) + (usage.cacheCreationTokens ?? 0),
      cacheReadTokens: (before?.cacheReadTokens ?? 0) + (usage.cacheReadTokens ?? 0),
      costUsd: (before?.costUsd ?? 0) + (usage.costUsd ?? 0),
      calls: (before?.calls ?? 0) + 1,
      unpricedCalls: (before?.unpricedCalls ?? 0) + (usage.costUsd === undefined ? 1 : 0),
    };
    actor.usage = { ...actor.usage, [usage.model]: totals };
  }
  for (const { budget } of holdersOf(tx, actor)) {
    const hold = `${actor.id}-${key}`;
    // Some providers report no usage, and then the upper bound is all that is known.
    const isUnreported = usage && usage.costUsd === undefined && tokensOf(usage) === 0;
    if (usage) spend(budget, isUnreported ? budget.held[hold] : { usd: usage.costUsd ?? 0, tokens: tokensOf(usage) });
    delete budget.held[hold];
    wake(tx, budget);
  }
}

/** Counts as spent the holds of an actor whose calls were cut off. */
export function forfeitHolds(tx: Tx, actor: ActorRecord): void {
  for (const { budget } of holdersOf(tx, actor)) {
    for (const [hold, cost] of Object.entries(budget.held)) {
      if (!hold.startsWith(`${actor.id}-`)) continue;
      spend(budget, cost);
      delete budget.held[hold];
      wake(tx, budget);
    }
  }
}

/** Takes a detached agent's share out of its spawner's budgets, or throws if it does not fit. */
export function debitShare(tx: Tx, spawner: ActorRecord, share: BudgetLimits): void {
  const holders = holdersOf(tx, spawner);
  const cost = { usd: share.usd ?? 0, tokens: share.tokens ?? 0 };
  for (const { budget } of holders) {
    const lacking =
      (budget.limitUsd !== undefined && share.usd === undefined && "usd") ||
      (budget.limitTokens !== undefined && share.tokens === undefined && "tokens");
    if (lacking) {
      const remedy = `Pass budget: { ${lacking} } to agents.spawn.`;
      throw new ChidoriError("INVALID", "A run with a budget must give a detached agent a share of it.", remedy);
    }
    if (!fits(budget, [cost, ...Object.values(budget.held)])) {
      throw new ChidoriError("INVALID", "The agent's share is more than is left of the budget.", "Give it less.");
    }
  }
  for (const { budget } of holders) spend(budget, cost);
}
