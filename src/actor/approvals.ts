import { hashOf } from "../hash.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import type { Json } from "../protocol/json.ts";
import type { Tx } from "../store/tx.ts";
import { tell } from "./post.ts";

const approvalOf = (target: string, args: Json): string => hashOf(JSON.stringify([target, args]));

/** Short enough to type, and the same each time that the call asks. */
export const questionId = (actor: ActorRecord, key: string, about = ""): string =>
  hashOf(`${actor.id}-${key}-${about}`).slice(0, 8);

const isApproved = (root: ActorRecord, target: string, args: Json): boolean =>
  root.approvals?.includes(target) || root.approvals?.includes(approvalOf(target, args)) || false;

/** Passes a call that the run has approved, and puts any other to a person. */
export function seekApproval(
  tx: Tx,
  actor: ActorRecord,
  { seq, key }: { seq: number; key: string },
  request: { target: string; args: Json; reason: string | null },
): "pass" | "asked" {
  if (isApproved(tx.require(actor.root), request.target, request.args)) return "pass";
  const id = questionId(actor, key, approvalOf(request.target, request.args));
  if (!actor.questions.some((question) => question.id === id)) {
    actor.questions.push({ kind: "approval", id, seq, key, since: tx.now, ...request });
  }
  return "asked";
}

/** Approves a target, with `args` or for all arguments, for the rest of a run, and releases the calls that it covers. */
export function approve(tx: Tx, rootId: string, target: string, args?: Json): void {
  const root = tx.edit(rootId);
  root.approvals = [...(root.approvals ?? []), args === undefined ? target : approvalOf(target, args)];
  for (const { id, questions } of tx.family(rootId, "live")) {
    const left = questions.filter((asked) => asked.kind !== "approval" || !isApproved(root, asked.target, asked.args));
    if (left.length === questions.length) continue;
    tx.edit(id).questions = left;
    tell(tx, id, { do: "recheck" });
  }
}
