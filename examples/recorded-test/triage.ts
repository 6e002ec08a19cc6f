// An agent with a recorded run committed beside it, as a test that needs no model or key:
//
//   chidori verify examples/recorded-test/triage.ts billing --runs-dir examples/recorded-test/runs
//
// The recording's replies came from the test provider (CHIDORI_TEST_LLM_RESPONSE). To record another, run the agent,
// then `chidori export <run_id> --fixture runs`. The directory that this makes can be given any name.
import { chidori, run } from "chidori:agent";

const QUEUES: Record<string, string> = { billing: "finance", bug: "engineering" };

run(async ({ ticket }: { ticket: string }) => {
  const reply = await chidori.prompt(`Answer in one word, billing, bug or other. What is this about?\n\n${ticket}`);
  const queue = QUEUES[String(reply).trim().toLowerCase()] ?? "support";
  await chidori.log("routed", { queue });
  return { queue };
});
