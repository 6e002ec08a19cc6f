import { questionId } from "../actor/approvals.ts";
import type { StoreCall } from "../actor/store-call.ts";
import { objectOr, optionalText, shown, text } from "./args.ts";

/** Waits for a person. `details` travel in the payload, so they are shown with the question and never journaled. */
export const input: StoreCall = {
  start(args, { tx, actor, seq, key, payload }) {
    actor.questions.push({
      kind: "input",
      id: questionId(actor, key),
      seq,
      key,
      since: tx.now,
      prompt: text(args.prompt, "input: the message"),
      details: optionalText(objectOr(payload).details, "input: details"),
      type: optionalText(args.type, "input: type"),
      choices: Array.isArray(args.choices) ? args.choices.map(shown) : undefined,
      default: optionalText(args.default, "input: default"),
    });
    return undefined;
  },
};
