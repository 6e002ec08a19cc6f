// What the control service answers, as messages.
import type { ActorView } from "../../control/control.ts";
import type { Agent, DeadLetter as DeadLetterMessage } from "../../gen/chidori/v1/agent.ts";
import type { Question as QuestionMessage, Run } from "../../gen/chidori/v1/run.ts";
import type { ActorRecord, DeadLetter, Question } from "../../protocol/actor.ts";
import { agentOutcome } from "../../protocol/outcome.ts";

export const timestamp = (atMs: number | undefined): string | undefined =>
  atMs === undefined ? undefined : new Date(atMs).toISOString();

const outputJson = (view: ActorView) => (view.status === "completed" ? JSON.stringify(view.output ?? null) : undefined);

export type Describe = (view: ActorView) => Run;

export function agentMessage(view: ActorView): Agent {
  const { name, runId, status, restarts, waitingFor, deadline } = agentOutcome(view);
  return {
    name,
    runId,
    status,
    restarts,
    outputJson: outputJson(view),
    error: view.error,
    waitingFor: waitingFor ?? [],
    deadline: deadline ?? undefined,
    mailbox: view.mailCount,
    node: view.node,
    live: view.live,
  };
}

/** `descendants` add their spending and their denials. */
export function runMessage(view: ActorView, descendants: readonly ActorRecord[] = []): Run {
  const family = [view, ...descendants];
  const usage = family.flatMap((member) => Object.values(member.usage ?? {}));
  const denials = family.flatMap((member) => member.denials ?? []);
  const isPriced = usage.every((totals) => totals.unpricedCalls === 0);
  return {
    runId: view.id,
    sessionId: view.session?.id,
    kind: view.kind,
    agent: view.name ?? view.source,
    status: view.interrupted ? "interrupted" : view.status,
    since: timestamp(view.since),
    createdAt: timestamp(view.createdAt),
    outputJson: outputJson(view),
    error: view.error,
    waits: view.waits.map((wait) => ({
      function: wait.fn,
      since: timestamp(wait.since),
      names: wait.names ?? [],
      deadline: timestamp(wait.deadline),
    })),
    questions: view.questions.map(questionMessage),
    costUsd: isPriced ? usage.reduce((sum, totals) => sum + totals.costUsd, 0) : undefined,
    denials: denials.reduce((sum, { count }) => sum + count, 0),
    lastDenial: denials.at(-1)?.last,
    live: view.live,
    resident: view.resident,
  };
}

function questionMessage(question: Question): QuestionMessage {
  const base = { id: question.id, kind: question.kind, since: timestamp(question.since), choices: [] };
  switch (question.kind) {
    case "input":
      return { ...base, prompt: question.prompt, details: question.details, choices: question.choices ?? [] };
    case "approval": {
      const { target, reason, args } = question;
      return { ...base, prompt: target, details: reason ?? undefined, argsJson: JSON.stringify(args) };
    }
    case "budget":
      return { ...base, prompt: question.holder };
  }
}

export const deadLetterMessage = ({ id, agent, name, payload, error, at }: DeadLetter): DeadLetterMessage => ({
  id,
  agent,
  name,
  payloadJson: JSON.stringify(payload),
  error,
  at: timestamp(at),
});

const PAGE_BYTES = 16 * 1024 * 1024;

/** Reads a page, and a shorter one for as long as large values would take it past the limit on a message. */
export async function fittingPage<T>(
  limit: number,
  read: (limit: number) => Promise<{ items: T[]; next?: string }>,
  sizeOf: (item: T) => number,
): Promise<{ items: T[]; next?: string }> {
  const page = await read(limit);
  let bytes = 0;
  for (const [index, item] of page.items.entries()) {
    bytes += sizeOf(item);
    if (bytes > PAGE_BYTES && index > 0) return fittingPage(index, read, sizeOf);
  }
  return page;
}
