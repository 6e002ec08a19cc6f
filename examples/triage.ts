// A service that sleeps between emails. While it sleeps it costs only disk, and its counts survive `kill -9`.
//
//   chidori agents spawn examples/triage.ts --name triage
//   chidori agents send triage email '{"subject":"Invoice overdue"}'
//   chidori agents ask triage stats
import { chidori, run } from "chidori:agent";

type Email = { subject?: string };

const LABELS = { urgent: /urgent|outage|overdue/i, billing: /invoice|refund|payment/i };

run(async ({ counts = {} }: { counts?: Record<string, number> }) => {
  for (let handled = 0; handled < 500; handled++) {
    const message = await chidori.signal<Email | null>(["email", "stats"]);
    if (message.name === "email") {
      const subject = message.payload?.subject ?? "";
      const label = Object.entries(LABELS).find(([, words]) => words.test(subject))?.[0] ?? "other";
      counts[label] = (counts[label] ?? 0) + 1;
      await chidori.log("triaged", { subject, label });
    }
    await chidori.reply(message, counts);
  }
  // Waking replays the journal, so a loop that never ends starts a new one from time to time.
  return chidori.continueAsNew({ counts });
});
