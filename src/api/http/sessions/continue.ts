// The routes that carry a paused session on.
import { join } from "node:path";
import type { ActorView } from "../../../control/control.ts";
import { isSettled, type Question } from "../../../protocol/actor.ts";
import { waitingFor } from "../../../protocol/outcome.ts";
import { programOf } from "../../../records/image.ts";
import { type Fields, readFields, signalName } from "../body.ts";
import { hasCode, Refusal } from "../refusal.ts";
import { ok, type Reply, type Routes } from "../router.ts";
import type { SessionContext } from "./context.ts";
import { sessionIdOf, sessionStatus, sessionTarget, sessionView } from "./view.ts";

export function continueRoutes({ control, admission, streams }: SessionContext): Routes {
  /** Questions with an answer under way. A denial is a stop, which the control service does not weigh against one. */
  const answering = new Set<string>();

  async function moveToPresentCode(run: ActorView): Promise<void> {
    const { root } = programOf(await control.export({ target: run.id }), run.program);
    try {
      await control.upgrade({ target: run.id, code: { file: join(root, run.source) } });
    } catch (error) {
      if (!hasCode(error, "COMPILE_FAILED") && !hasCode(error, "NOT_FOUND")) throw error;
      throw new Refusal(409, `The session cannot move to its file's present code: ${error.message}`);
    }
  }

  async function answer<Kind extends "input" | "approval">(
    id: string,
    kind: Kind,
    fields: Fields,
    give: (run: ActorView, question: Question & { kind: Kind }) => Promise<ActorView>,
  ): Promise<Reply> {
    const sourceMayChange = fields.boolean("allow_source_change");
    const run = await control.get({ target: sessionTarget(id) });
    const questions = run.status === "paused" ? run.questions : [];
    const question = questions.find((asked): asked is Question & { kind: Kind } => asked.kind === kind);
    if (!question) {
      const wanted = kind === "input" ? "paused on input()" : "awaiting approval";
      throw new Refusal(409, `Session ${id} is not ${wanted}: its status is ${sessionStatus(run)}.`);
    }
    const claim = `${run.id} ${question.id}`;
    if (answering.has(claim)) throw new Refusal(409, `Another request is answering this pause of session ${id}.`);
    answering.add(claim);
    try {
      const after = await admission.withSlot(async () => {
        if (sourceMayChange) await moveToPresentCode(run);
        return give(run, question);
      });
      return ok(await sessionView(control, after));
    } finally {
      answering.delete(claim);
    }
  }

  return {
    "/sessions/*/resume": {
      async POST({ request, param }) {
        const fields = await readFields(request);
        const text = fields.requiredString("response");
        return answer(param, "input", fields, (run, question) =>
          control.answer({ target: run.id, question: question.id, answer: { text }, until: "rest" }),
        );
      },
    },

    "/sessions/*/approve": {
      async POST({ request, param }) {
        const fields = await readFields(request, { optional: true });
        const allowed = (fields.string("decision") ?? "allow") === "allow";
        return answer(param, "approval", fields, ({ id: target }, question) =>
          allowed
            ? control.answer({ target, question: question.id, answer: { approve: "once" }, until: "rest" })
            : control.stop({
                target,
                graceMs: 0,
                as: "failed",
                reason: `policy: \`${question.target}\` denied by operator`,
              }),
        );
      },
    },

    "/sessions/*/signal": {
      async POST({ request, param }) {
        const fields = await readFields(request);
        const name = signalName(fields);
        const sourceMayChange = fields.boolean("allow_source_change");
        const run = await control.get({ target: sessionTarget(param) });
        const ended = () => new Refusal(409, `Session ${param} has ended, and takes no more signals.`);
        if (isSettled(run.status)) throw ended();

        // A signal that is only queued runs nothing, so it must not wait for a slot that its own session holds.
        const wakes = sessionStatus(run) !== "running" && waitingFor(run).includes(name);
        const release = wakes ? await admission.acquire() : undefined;
        const feed = streams.feedOf(run.id);
        try {
          if (sourceMayChange) await moveToPresentCode(run);
          const message = { target: run.id, name, payload: fields.json("payload"), from: fields.json("from") };
          if (feed && release) feed.holdSlot(release);
          const receipt = await control.send(wakes && !feed ? { ...message, until: "rest" } : message);
          if (!receipt.delivered) throw ended();
          if (!feed) release?.();
          if (receipt.view) return ok(await sessionView(control, receipt.view));
          const status = feed ? "delivered_live" : "queued";
          return { status: 202, body: { id: sessionIdOf(run), status, name, delivery_seq: receipt.seq } };
        } catch (error) {
          release?.();
          throw error;
        }
      },
    },
  };
}
