// Numbers each ticket and hands it to a specialist.
import { chidori, run } from "chidori:agent";
import { MESSAGES_PER_JOURNAL, type Ticket } from "./ticket.ts";

run(async ({ firstId = 1 }: { firstId?: number }) => {
  for (let id = firstId; id < firstId + MESSAGES_PER_JOURNAL; id++) {
    const { payload } = await chidori.signal<Partial<Ticket> | null>("ticket");
    const { subject, refundUsd } = payload ?? {};
    // A throw makes the ticket a dead letter, and this agent goes on with the next as if it had never come.
    if (typeof subject !== "string") throw new Error("a ticket needs a subject");
    if (refundUsd !== undefined && !(refundUsd > 0)) throw new Error("refundUsd must be a positive number");

    await chidori.agents.send("ledger", "update", { id, subject, status: "open" });
    await chidori.agents.send(refundUsd ? "refunds" : "answers", "ticket", { id, subject, refundUsd });
  }
  return chidori.continueAsNew({ firstId: firstId + MESSAGES_PER_JOURNAL });
});
