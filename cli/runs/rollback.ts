import { rollback } from "../../src/control/rollback.ts";
import { ChidoriError } from "../../src/errors.ts";
import { rootOf } from "../../src/records/image.ts";
import { oneLine, say } from "../support/output.ts";
import { type ReopenFlags, withRecordedRun } from "./reopen.ts";
import { startRun } from "./run.ts";

export function rollBack(runId: string, flags: ReopenFlags): Promise<void> {
  return withRecordedRun(runId, flags, async (foreground, { image, adopt }) => {
    await adopt();
    const outcomes = await rollback(foreground.service.control, rootOf(image).record.id, async (request) => {
      const { view } = foreground.interrupted.aborted ? {} : await startRun(foreground, request, {});
      if (!view) throw new Error("interrupted");
      return view;
    });
    for (const { name, agent, error } of outcomes) {
      say(oneLine(`Compensation ${name} (${agent}) ${error === null ? "completed" : `failed: ${error}`}`));
    }
    if (outcomes.length === 0) say(`Run ${runId} registered no compensations.`);
    const failed = outcomes.filter(({ error }) => error !== null).length;
    if (failed > 0) throw new ChidoriError("WRONG_STATE", `${failed} of ${outcomes.length} compensations failed.`);
  });
}
