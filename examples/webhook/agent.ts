import { type AgentJson, chidori, run } from "chidori:agent";

type Issue = { number: number; title: string; body?: string };
type WebhookEvent = { method: string; path: string; headers: Record<string, string>; body: AgentJson };

run(async ({ event }: { event: WebhookEvent }) => {
  if (event.path !== "/issues") return { status: 404, body: { error: "Post issues to /issues." } };
  if (event.method !== "POST") return { status: 405, headers: { allow: "POST" }, body: { error: "Use POST." } };
  const issue = event.body as Partial<Issue> | null;
  if (typeof issue?.number !== "number" || typeof issue.title !== "string") {
    return { status: 422, body: { error: "An issue needs a number and a title." } };
  }

  const reply = await chidori.prompt(`${issue.title}\n\n${issue.body ?? ""}`, {
    system: "Label this issue. Answer with one word: bug, question or security.",
  });
  let label = reply.trim().toLowerCase();
  // The pause answers the sender with 202 and a session id, so nobody holds a connection while a person decides.
  if (label === "security") {
    label = await chidori.input(`Which label should #${issue.number} get?`, {
      details: issue.title,
      choices: ["security", "bug"],
    });
  }
  await chidori.memory.set(`issue-${issue.number}`, label);
  return { status: 201, body: { issue: issue.number, label } };
});
