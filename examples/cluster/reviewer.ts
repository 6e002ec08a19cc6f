// Reviews drafts, and remembers their topics in a local variable, which outlives the daemon that it is on.
import { chidori, run } from "chidori:agent";

run(async () => {
  const reviewed: string[] = [];
  for (;;) {
    const request = await chidori.signal<{ topic: string; draft: string }>("review");
    const verdict = await chidori.prompt(`Review this in a few words: ${request.payload.draft}`);
    reviewed.push(request.payload.topic);
    await chidori.reply(request, { verdict, reviewed: reviewed.join(", ") });
  }
});
