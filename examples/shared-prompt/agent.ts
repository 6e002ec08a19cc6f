// Two prompts that share one house style, kept in files that anyone can edit.
//
//   chidori run examples/shared-prompt/agent.ts -i text="Deploys now roll back by themselves when errors rise."
import { chidori, run } from "chidori:agent";

run(async ({ text, audience = "customers" }: { text: string; audience?: string }) => {
  const vars = { text, audience, avoid: ["jargon", "superlatives"] };
  const [headline, summary] = await Promise.all([
    chidori.template("prompts/headline.jinja", vars).then((prompt) => chidori.prompt(prompt)),
    chidori.template("prompts/summary.jinja", vars).then((prompt) => chidori.prompt(prompt)),
  ]);
  return { headline, summary };
});
