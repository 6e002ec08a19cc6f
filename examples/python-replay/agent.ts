import { chidori, run } from "chidori:agent";

run(async ({ topic }: { topic: string }) => {
  const fact = await chidori.prompt(`Give one surprising fact about ${topic}.`);
  return { fact, ticket: Math.floor(Math.random() * 1e9), at: new Date().toISOString() };
});
