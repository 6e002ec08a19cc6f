import { Cron } from "croner";

const OPTIONS = { utcOffset: 0, mode: "5-or-6-parts", sloppyRanges: true } as const;

/** The first time after `afterMs` at which a schedule fires, if there is one. */
export const nextTickMs = (schedule: string, afterMs: number): number | undefined =>
  new Cron(schedule, OPTIONS).nextRun(new Date(afterMs))?.getTime();

/** Why a text is not a schedule, if it is not. */
export function cronFault(schedule: string): string | undefined {
  // Croner would take a text with a colon for a date on which to run once.
  if (schedule.includes(":")) return "it is a date or a time";
  const verdict = Cron.validate(schedule, OPTIONS);
  if (!verdict.valid) return verdict.message.replace(/^Cron\w+: /, "").replace(/\.$/, "");
  return nextTickMs(schedule, 0) === undefined ? "it never fires" : undefined;
}
