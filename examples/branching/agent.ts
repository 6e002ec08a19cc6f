// Pays for the research once, then tries two ways of writing it up side by side:
//
//   chidori run examples/branching/agent.ts -i topic="tide pools"
//   chidori branches <run_id> -d examples/branching
//   chidori branch-rerun <run_id> <branch_id> -d examples/branching     # after editing a strategy
import { chidori, run } from "chidori:agent";

run(async (input: { topic?: string }) => {
  const notes = await chidori.prompt(`List five facts about ${input.topic ?? "tide pools"}.`);
  const outcomes = await chidori.branch<string>(
    [
      { label: "direct", source: "direct.ts", input: { notes } },
      { label: "outlined", source: "outlined.ts", input: { notes } },
    ],
    { concurrency: 2 },
  );
  return Object.fromEntries(outcomes.map(({ label, output, error }) => [label, output ?? error ?? null]));
});
