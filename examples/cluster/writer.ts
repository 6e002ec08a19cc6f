// Drafts a text and has it reviewed. It knows the reviewer by name, and not which daemon that is on.
import { chidori, run } from "chidori:agent";

run(async () => {
  for (;;) {
    const request = await chidori.signal<string>("write");
    const draft = await chidori.prompt(`Write one sentence about ${request.payload}.`);
    const review = await chidori.agents.ask("reviewer", "review", { topic: request.payload, draft });
    await chidori.reply(request, review);
  }
});
