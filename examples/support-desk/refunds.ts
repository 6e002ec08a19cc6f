// Grants small refunds, and waits for a person on large ones: `chidori answer refunds yes`.
import { chidori, run } from "chidori:agent";
import { MESSAGES_PER_JOURNAL, type Ticket } from "./ticket.ts";

async function isApproved({ id, subject, refundUsd }: Required<Ticket>): Promise<boolean> {
  const question = `Refund $${refundUsd} for ticket ${id}?`;
  const answer = await chidori.input(question, { type: "approval", choices: ["yes", "no"], details: subject });
  return /^y(es)?$/i.test(answer.trim());
}

run(async ({ limitUsd }: { limitUsd: number }) => {
  for (let handled = 0; handled < MESSAGES_PER_JOURNAL; handled++) {
    const { payload: ticket } = await chidori.signal<Required<Ticket>>("ticket");
    const { id, subject, refundUsd } = ticket;
    const status = refundUsd <= limitUsd || (await isApproved(ticket)) ? "refunded" : "declined";
    await chidori.agents.send("ledger", "update", { id, subject, status, note: `$${refundUsd}` });
  }
  return chidori.continueAsNew({ limitUsd });
});
