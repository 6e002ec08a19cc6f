import { chidori, run } from "chidori:agent";

type Input = { topic: string; reviewers: string[]; patienceMs?: number };

const ONE_DAY_MS = 24 * 60 * 60 * 1000;

run(async ({ topic, reviewers, patienceMs = ONE_DAY_MS }: Input) => {
  const writer = chidori.conversation({
    system: "You write short announcements. Reply with the text alone.",
    type: "draft",
  });
  let draft = await writer.say(`Announce this: ${topic}`);
  let version = 1;
  const approvedBy = new Set<string>();

  while (reviewers.some((reviewer) => !approvedBy.has(reviewer))) {
    const review = await chidori.signal<{ version?: number; note?: string } | null>(["approve", "changes"], {
      timeoutMs: patienceMs,
    });
    if ("timedOut" in review) return { published: false, draft, version, approvedBy: [...approvedBy] };

    const reviewer = review.from?.id;
    if (!reviewers.includes(reviewer)) {
      await chidori.log("Ignored a review from someone who is not a reviewer");
    } else if (review.name === "changes") {
      draft = await writer.say(`${reviewer} asks for a change: ${review.payload?.note}`);
      version++;
      approvedBy.clear();
    } else if (review.payload?.version === version) {
      approvedBy.add(reviewer);
    } else {
      await chidori.log("Ignored an approval of another version", { reviewer });
    }
  }
  return { published: true, draft, version, approvedBy: [...approvedBy] };
});
