import { chidori, run } from "chidori:agent";

run(async ({ notes }: { notes: string }) => {
  const outline = await chidori.prompt(`Outline one paragraph from these notes:\n${notes}`);
  return chidori.prompt(`Write the paragraph for this outline:\n${outline}`);
});
