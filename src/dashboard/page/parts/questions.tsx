import type { Question } from "../../../protocol/actor.ts";
import type { ActorRow } from "../../shapes.ts";
import { count, usd } from "../format.ts";
import { linkToActor } from "../location.ts";
import { act } from "../server.ts";
import { Ago, Block } from "./basics.tsx";
import { ActionForm } from "./forms.tsx";

const KINDS = { input: "Question", approval: "Approval", budget: "Budget" };

/** All that these actors are asking a person, each with the means to answer. */
export function Questions({ actors }: { actors: ActorRow[] }) {
  const asked = new Map<string, { actor: ActorRow; question: Question }>();
  for (const actor of actors) {
    for (const question of actor.questions) {
      // Every actor that a budget holds up asks about it, and one answer serves them all.
      const subject = question.kind === "budget" ? question.holder : `${actor.id} ${question.id}`;
      if (!asked.has(subject) || subject === actor.id) asked.set(subject, { actor, question });
    }
  }
  return [...asked].map(([subject, { actor, question }]) => (
    <article key={subject} class="card notice" data-status="paused">
      <header>
        <span class="status">{KINDS[question.kind]}</span>
        <a data-row href={linkToActor(actor.id)}>
          {actor.label}
        </a>
        <Ago atMs={question.since} />
      </header>
      <Asked actor={actor} question={question} />
    </article>
  ));
}

function Asked({ actor, question }: { actor: ActorRow; question: Question }) {
  const asked = { target: actor.id, question: question.id };
  switch (question.kind) {
    case "input":
      return (
        <>
          <h2>{question.prompt}</h2>
          <Block text={question.details} />
          <ActionForm action={({ choice, text = "" }) => act("answer", { ...asked, text: choice ?? text })}>
            <input name="text" aria-label="Your answer" placeholder="Your answer" defaultValue={question.default} />
            <button type="submit" class="primary">
              Answer
            </button>
            {question.choices?.map((choice) => (
              <button key={choice} type="submit" name="choice" value={choice}>
                {choice}
              </button>
            ))}
          </ActionForm>
        </>
      );
    case "approval":
      return (
        <>
          <h2>
            Allow <code>{question.target}</code> with these arguments?
          </h2>
          {question.reason && <p class="muted">{question.reason}</p>}
          <Block text={JSON.stringify(question.args, null, 2)} />
          <ActionForm action={({ decision }) => act("approve", { ...asked, allow: decision === "allow" })}>
            <button type="submit" class="primary" name="decision" value="allow">
              Approve
            </button>
            <button type="submit" name="decision" value="deny">
              Deny
            </button>
          </ActionForm>
        </>
      );
    case "budget": {
      const limit = (text: string | undefined) => (text ? Number(text) : undefined);
      const budget = actor.id === question.holder ? actor.budget : undefined;
      return (
        <>
          <h2>The next model call does not fit in the budget.</h2>
          {budget && (
            <p class="muted">
              Spent: {usd(budget.spentUsd)}
              {budget.limitUsd !== undefined && ` of ${usd(budget.limitUsd)}`}, and {count(budget.spentTokens)}
              {budget.limitTokens !== undefined && ` of ${count(budget.limitTokens)}`} tokens.
            </p>
          )}
          <ActionForm
            action={(values) =>
              act("budget", { target: question.holder, usd: limit(values.usd), tokens: limit(values.tokens) })
            }
          >
            <input name="usd" type="number" min="0" step="any" aria-label="Limit in USD" placeholder="Limit in USD" />
            <input name="tokens" type="number" min="0" aria-label="Limit in tokens" placeholder="Limit in tokens" />
            <button type="submit" class="primary">
              Raise
            </button>
          </ActionForm>
        </>
      );
    }
  }
}
