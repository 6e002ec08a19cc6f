import type { Control } from "../../../control/control.ts";
import { ChidoriError } from "../../../errors.ts";
import { readFields } from "../body.ts";
import { Refusal } from "../refusal.ts";
import { ok, type Routes } from "../router.ts";
import type { SessionContext } from "./context.ts";
import { CANCEL_REASON, sessionIdOf, sessionStatus, sessionTarget } from "./view.ts";

const ACTIVE_NOTE =
  "The session was active, so a call may have been cut off. Check it, then cancel again with `compensate`.";

export function cancelRoutes({ control, streams }: SessionContext): Routes {
  return {
    "/sessions/*/cancel": {
      async POST({ request, param }) {
        const fields = await readFields(request, { optional: true });
        const reason = fields.string("reason") ?? CANCEL_REASON;
        const compensate = fields.boolean("compensate");
        const run = await control.get({ target: sessionTarget(param) });
        const active = sessionStatus(run) === "running" || streams.feedOf(run.id) !== undefined;
        const after = run.status === "completed" ? run : await control.stop({ target: run.id, graceMs: 0, reason });
        if (after.status === "completed") throw new Refusal(409, `Session ${param} has already completed.`);

        const body = {
          id: sessionIdOf(run),
          status: "cancelled",
          active,
          attempt_number: run.session?.attempt ?? null,
          reason,
        };
        if (!compensate) return ok(body);
        return ok({ ...body, compensation: active ? { ran: false, note: ACTIVE_NOTE } : await undo(control, run.id) });
      },
    },
  };
}

async function undo(control: Control, runId: string) {
  try {
    const { rollback } = await import("../../../control/rollback.ts");
    const outcomes = await rollback(control, runId);
    return { ran: true, outcomes, failed: outcomes.filter(({ error }) => error !== null).length };
  } catch (error) {
    if (error instanceof ChidoriError) return { ran: false, error: error.message };
    throw error;
  }
}
