// Answers several questions about one document. Every request starts with the same prefix, so the provider bills the
// document in full only once, and the journal stores it once.
//
//   chidori run examples/cached-qa.ts -i document=@README.md -i '{"questions":["What is it?","How do I run it?"]}'
import { chidori, run } from "chidori:agent";

run(async ({ document, questions }: { document: string; questions: string[] }) => {
  const briefed = chidori
    .context()
    .system("Answer from the document alone, in one sentence. Say so if it does not hold the answer.")
    .doc("reference", document)
    .cacheBreakpoint();

  const answers = [];
  for (const question of questions) {
    // `briefed` is unchanged by this, so no question sees another.
    const { response } = await briefed.user(question).respond({ maxTokens: 200 });
    answers.push({ question, answer: response.content, cachedTokens: response.cacheReadTokens });
  }
  return { answers };
});
