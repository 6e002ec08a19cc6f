import type { ActorView, AnswerRequest, Control } from "../../control/control.ts";
import { ChidoriError } from "../../errors.ts";
import type { RunServiceDefinition, StartRunRequest, Until } from "../../gen/chidori/v1/run.ts";
import { type ActorStatus, isSettled } from "../../protocol/actor.ts";
import type { Reader } from "../../store/reader.ts";
import { followRun } from "./follow.ts";
import { budgetOf, codeOf, inputOf, oneOf, pageOf, payloadOf, required, senderOf, untilOf } from "./requests.ts";
import type { Rpcs } from "./rpc.ts";
import { startMany } from "./start-many.ts";
import { type Describe, runMessage } from "./views.ts";
import { RUN_STATUSES } from "./vocabulary.ts";

export interface Sessions {
  /** The default agent file. */
  agent?: string;
  /** Runs `work` once the limit on concurrent sessions allows it. */
  admit<T>(work: () => Promise<T>): Promise<T>;
}

const CAN_BE_INTERRUPTED: ActorStatus[] = ["running", "waiting", "paused", "restarting"];

export function runService(control: Control, store: Reader, sessions: Sessions): Rpcs<typeof RunServiceDefinition> {
  // The descendants of a run on another node are not in this store.
  const describe: Describe = (view) =>
    runMessage(view, view.spawned && store.actor(view.id) && store.family(view.id).slice(1));

  /** A run that rests gives its slot back, though its caller may wait on for the end. */
  const drive = async (asked: Until, work: (until: "accepted" | "rest") => Promise<ActorView>) => {
    const until = untilOf(asked);
    const view = await sessions.admit(() => work(until === "end" ? "rest" : until));
    return until === "end" && !isSettled(view.status) ? control.wait({ target: view.id, until }) : view;
  };

  const start = async (request: StartRunRequest): Promise<ActorView> => {
    const checked = {
      code: codeOf(request.code, sessions.agent),
      input: inputOf(request.inputJson),
      model: request.model,
      budget: budgetOf(request.budget),
      session: {
        id: request.sessionId?.trim() || undefined,
        profile: oneOf(request.policyProfile, "policy_profile", ["untrusted", "supervised"]),
      },
    };
    return drive(request.until, (until) => control.start({ ...checked, until }));
  };

  const answer = async (to: { target: string; questionId?: string; until: Until }, answer: AnswerRequest["answer"]) => {
    const request = { target: required(to.target, "target"), question: to.questionId, answer };
    return { run: describe(await drive(to.until, (until) => control.answer({ ...request, until }))) };
  };

  return {
    startRun: async (request) => ({ run: describe(await start(request)) }),

    startRuns: (requests) => startMany(requests, (request) => start(request).then(describe)),

    async getRun({ target, until: asked, timeoutMs }) {
      required(target, "target");
      const until = untilOf(asked, "accepted");
      const view = until === "accepted" ? control.get({ target }) : control.wait({ target, until, timeoutMs });
      return { run: describe(await view) };
    },

    async listRuns(request) {
      const status = oneOf(request.status, "status", RUN_STATUSES);
      const statuses = status === "interrupted" ? CAN_BE_INTERRUPTED : status && [status];
      const page = await control.list({ kinds: ["run", "agent", "actor", "branch"], statuses, ...pageOf(request) });
      const runs = page.items
        .map((view) => ({ ...describe({ ...view, output: null }), outputJson: undefined }))
        .filter((run) => !status || run.status === status);
      return { runs, nextPageToken: page.next ?? "" };
    },

    followRun: ({ target }, signal) => followRun(control, describe, required(target, "target"), signal),

    answer: (request) => answer(request, { text: request.text }),

    approve: (request) => answer(request, request.deny ? { deny: true } : { approve: "once" }),

    async signal({ target, name, payloadJson, fromJson, until }) {
      const request = {
        target: required(target, "target"),
        name: required(name, "name"),
        payload: payloadOf(payloadJson),
        from: senderOf(fromJson),
      };
      let deliverySeq = 0;
      const view = await drive(until, async (until) => {
        const receipt = await control.send({ ...request, until });
        const view = receipt.view ?? (await control.get({ target }));
        if (!receipt.delivered)
          throw new ChidoriError("WRONG_STATE", `${target} has ${view.status}, and takes no signal.`);
        deliverySeq = receipt.seq;
        return view;
      });
      return { run: describe(view), deliverySeq };
    },

    async cancelRun({ target, reason }) {
      const view = await control.stop({
        target: required(target, "target"),
        graceMs: 0,
        reason: reason || "cancelled",
      });
      if (view.status === "completed") throw new ChidoriError("WRONG_STATE", `${target} has already completed.`);
      return { run: describe(view) };
    },

    async budget({ target, limits }) {
      const budget = await control.budget({ target: required(target, "target"), ...budgetOf(limits) });
      return { ...budget, limitUsd: budget.limitUsd ?? undefined, limitTokens: budget.limitTokens ?? undefined };
    },
  };
}
