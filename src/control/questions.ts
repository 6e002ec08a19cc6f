import { approve } from "../actor/approvals.ts";
import { checkLimits, setBudget, spentBy } from "../actor/budget.ts";
import { countDenial } from "../actor/flight.ts";
import { tell } from "../actor/post.ts";
import { denialMessage } from "../effects/policy.ts";
import { ChidoriError } from "../errors.ts";
import type { ActorRecord, Question } from "../protocol/actor.ts";
import type { Reader } from "../store/reader.ts";
import type { ActorView, AnswerRequest, Control } from "./control.ts";
import type { Host } from "./host.ts";
import { carryOn, changeTarget, resolveTarget } from "./targets.ts";
import { waitFor } from "./waiting.ts";

const describe = (question: Question): string =>
  `${question.id} (${question.kind === "input" ? question.prompt : question.kind === "approval" ? question.target : "budget"})`;

/** The one question that a request can mean: the target's own, else one of its descendants'. */
function pick(store: Reader, target: ActorRecord, { question: id, answer }: AnswerRequest): [ActorRecord, Question] {
  const kinds = "text" in answer ? ["input"] : "error" in answer ? ["input", "approval"] : ["approval"];
  const among = (actors: ActorRecord[]): [ActorRecord, Question][] =>
    actors.flatMap((actor) =>
      actor.questions
        .filter((question) => kinds.includes(question.kind) && (id === undefined || question.id === id))
        .map((question): [ActorRecord, Question] => [actor, question]),
    );
  const own = among([target]);
  const [first, ...others] = own.length > 0 ? own : among(store.family(target.id, "live"));
  const name = target.name ?? target.id;
  if (!first) {
    const awaited = `${kinds[0] === "input" ? "an answer" : "an approval"}${id === undefined ? "" : ` to ${id}`}`;
    throw new ChidoriError(
      "WRONG_STATE",
      `${name} is not waiting for ${awaited}.`,
      "`chidori runs` shows what it waits for.",
    );
  }
  if (others.length === 0) return first;
  const listed = [first, ...others].slice(0, 10).map(([, question]) => describe(question));
  throw new ChidoriError(
    "INVALID",
    `${name} has ${others.length + 1} questions: ${listed.join(", ")}.`,
    "Pick one with --id.",
  );
}

export async function answer(host: Host, request: AnswerRequest): Promise<ActorView> {
  const { answer: given, until } = request;
  const answered = await changeTarget(host, request.target, (tx, target) => {
    const [{ id }, question] = pick(tx, target, request);
    const asker = tx.edit(id);
    if ("approve" in given && question.kind === "approval") {
      approve(tx, asker.root, question.target, given.approve === "once" ? question.args : undefined);
    } else {
      const error =
        "error" in given ? given.error : denialMessage("target" in question ? question.target : "", "not approved");
      if (question.kind === "approval") countDenial(asker, error);
      asker.questions = asker.questions.filter((other) => other.id !== question.id);
      tell(tx, id, { do: "settle", key: question.key, outcome: "text" in given ? { value: given.text } : { error } });
    }
    if (asker.kind === "branch" && !asker.fork) {
      const { program, calls, formerPrograms = [] } = asker;
      asker.formerPrograms = [...formerPrograms, { program, calls, at: tx.now, resumed: true }];
    }
    carryOn(host, tx, asker, until);
    return target;
  });
  return waitFor(host, answered, until);
}

export const budget: (host: Host, request: Parameters<Control["budget"]>[0]) => ReturnType<Control["budget"]> = async (
  host,
  { target, ...limits },
) => {
  checkLimits(limits);
  const isReading = limits.usd === undefined && limits.tokens === undefined;
  const actor = isReading
    ? resolveTarget(host.store, target)
    : await changeTarget(host, target, (tx, found) => {
        const wasHeld = found.budget?.waiting.length;
        setBudget(tx, found, limits);
        if (wasHeld) carryOn(host, tx, found, "accepted");
        return found;
      });
  const { usd, tokens } = actor.budget
    ? { usd: actor.budget.spentUsd, tokens: actor.budget.spentTokens }
    : spentBy(host.store.family(actor.id));
  return {
    spentUsd: usd,
    spentTokens: tokens,
    limitUsd: actor.budget?.limitUsd ?? null,
    limitTokens: actor.budget?.limitTokens ?? null,
  };
};
