// Writes several drafts at once, then has the model choose one as structured output. If one call fails,
// `chidori resume --retry-failed` pays for that call and keeps the others.
//
//   chidori run examples/parallel-drafts.ts -i topic="a bicycle repair shop"
import { chidori, run } from "chidori:agent";

const TONES = ["plain", "playful", "formal"];

run(async ({ topic }: { topic: string }) => {
  const drafts = await chidori.util.parallel(
    TONES.map((tone) => async () => ({
      tone,
      text: await chidori.prompt(`Write one ${tone} slogan for ${topic}.`, { type: "draft", maxTokens: 60 }),
    })),
  );
  const listing = drafts.map(({ tone, text }) => `${tone}: ${text}`).join("\n");
  const { best } = await chidori.prompt<{ best: string }>(`Which of these slogans is best?\n\n${listing}`, {
    schema: { type: "object", properties: { best: { enum: TONES } }, required: ["best"], additionalProperties: false },
  });
  return { drafts, winner: drafts.find(({ tone }) => tone === best) };
});
