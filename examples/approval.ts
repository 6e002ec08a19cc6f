// Drafts an announcement, shows it to a person, and saves it only if they agree.
//
//   chidori run examples/approval.ts --trusted -i topic="the new billing page"
//
// Under `chidori serve` the question pauses the run, on disk, for as long as the answer takes.
import { chidori, run } from "chidori:agent";

run(async ({ topic }: { topic: string }) => {
  const draft = await chidori.prompt(`Write a two-sentence announcement of ${topic}.`);
  const answer = await chidori.input("Publish this? (yes/no)", {
    type: "approval",
    choices: ["yes", "no"],
    default: "no",
    details: draft,
  });
  if (answer.trim().toLowerCase() !== "yes") return { published: null };

  const { path } = await chidori.workspace.write("announcement.md", `${draft}\n`);
  return { published: path };
});
