// Labels each prompt, so that a client can show the plan as progress and the answer as the reply. Each stream event
// carries its prompt's label as `prompt_type`.
//
//   chidori run examples/labelled-streaming.ts -i question="Why is the sky blue?" --stream
import { chidori, run } from "chidori:agent";

run(async ({ question }: { question: string }) => {
  const plan = await chidori.prompt(`In one line, say how you would go about answering: ${question}`, {
    type: "progress",
    maxTokens: 100,
  });
  const answer = await chidori.prompt(`${question}\n\nAnswer briefly, following this plan: ${plan}`, {
    type: "final",
    maxTokens: 400,
  });
  return { answer };
});
