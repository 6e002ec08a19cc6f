// Runs every hour, or on `POST /recipes/digest/run`. A tick that was missed while the daemon was down fires once.
import { chidori, run } from "chidori:agent";
import type { Report } from "./ticket.ts";

run(async () => {
  const { open, totals } = (await chidori.agents.ask("ledger", "report")) as Report;
  const closed = Object.entries(totals).map(([status, count]) => `${count} ${status}`);
  return [`${open.length} open`, ...closed.sort()].join(", ");
});
