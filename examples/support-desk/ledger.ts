// Knows where every ticket stands: `chidori agents ask ledger report`. Its only database is this variable.
import { chidori, run } from "chidori:agent";
import { MESSAGES_PER_JOURNAL, type Report, type Update } from "./ticket.ts";

function apply(report: Report, update: Update): void {
  report.open = report.open.filter(({ id }) => id !== update.id);
  if (update.status === "open") {
    report.open.push(update);
  } else {
    report.latest = [...report.latest, update].slice(-5);
    report.totals[update.status] = (report.totals[update.status] ?? 0) + 1;
  }
}

run(async ({ report = { open: [], latest: [], totals: {} } }: { report?: Report }) => {
  for (let handled = 0; handled < MESSAGES_PER_JOURNAL; handled++) {
    const message = await chidori.signal<Update>(["update", "report"]);
    if (message.name === "update") apply(report, message.payload);
    else await chidori.reply(message, report);
  }
  return chidori.continueAsNew({ report });
});
