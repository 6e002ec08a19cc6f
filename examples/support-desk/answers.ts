// Answers a question from the help articles: in a model's words if there is a key, else with the article itself.
import { chidori, run } from "chidori:agent";
import { MESSAGES_PER_JOURNAL, type Ticket } from "./ticket.ts";

const ARTICLES = [
  { about: /password|sign in|log in/i, text: "Choose “Forgot password” on the sign-in page for a reset link." },
  { about: /export|download/i, text: "Settings > Export sends you all your data as CSV." },
];

async function replyTo({ subject }: Ticket): Promise<string> {
  const article = ARTICLES.find(({ about }) => about.test(subject))?.text ?? "We will get back to you within a day.";
  try {
    return await chidori.prompt(subject, {
      system: `Answer the customer in two sentences, using only this: ${article}`,
    });
  } catch (error) {
    if (String(error).includes("No provider found")) return article;
    // An outage is the supervisor's to wait out: it restarts this agent, which then makes the call again.
    throw error;
  }
}

run(async () => {
  for (let handled = 0; handled < MESSAGES_PER_JOURNAL; handled++) {
    const { payload: ticket } = await chidori.signal<Ticket>("ticket");
    await chidori.agents.send("ledger", "update", { ...ticket, status: "answered", note: await replyTo(ticket) });
  }
  return chidori.continueAsNew({});
});
