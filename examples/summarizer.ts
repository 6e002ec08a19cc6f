// Summarises a text in one model call. Run it again with `chidori resume` and the reply comes from the journal.
//
//   chidori run examples/summarizer.ts -i document=@README.md
import { chidori, run } from "chidori:agent";

run(
  async ({ document }: { document: string }) => {
    const summary = await chidori.prompt(`Summarise this in three short bullet points:\n\n${document}`, {
      maxTokens: 300,
      nonEmpty: true,
    });
    return { summary };
  },
  { inputSchema: { type: "object", required: ["document"], properties: { document: { type: "string" } } } },
);
