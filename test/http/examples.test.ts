import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPO } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { refusal, serve } from "../support/server.ts";

const example = (name) => ({ "agent.ts": readFileSync(join(REPO, "examples", name, "agent.ts")) });

test("the webhook example labels an issue, and asks a person about a security one", async () => {
  const api = await serve(example("webhook"), (await anthropicServer(["Bug\n", "security"])).env);
  expect(await api.post("/issues", {})).toEqual(refusal(422));
  const issue = { number: 7, title: "Tokens appear in the log" };
  expect(await api.post("/issues", issue)).toMatchObject({ status: 201, body: { issue: 7, label: "bug" } });
  const { status, body } = await api.post("/issues", issue);
  expect([status, body.pending_details]).toEqual([202, issue.title]);
  const resumed = await api.post(`/sessions/${body.id}/resume`, { response: "security" });
  expect(resumed.body.output.body).toEqual({ issue: 7, label: "security" });
});

test("the review example publishes once every reviewer has approved the same version", async () => {
  const api = await serve(example("multiplayer-review"), (await anthropicServer(["We moved.", "We move in May."])).env);
  const input = { topic: "the new office", reviewers: ["design", "legal"] };
  const stream = await api.stream({ session_id: "move", input });
  const review = (id, name, payload) =>
    api.post("/sessions/move/signal", { name, payload, from: { kind: "human", id } });
  await review("design", "approve", { version: 1 });
  await review("legal", "changes", { note: "Give the date." });
  await review("design", "approve", { version: 1 });
  await review("sales", "approve", { version: 2 });
  await review("legal", "approve", { version: 2 });
  await review("design", "approve", { version: 2 });
  const output = { published: true, draft: "We move in May.", version: 2, approvedBy: ["legal", "design"] };
  expect((await stream.ended).at(-1).data.output).toEqual(output);

  const { id } = await api.session({ ...input, patienceMs: 10 });
  await expect.poll(async () => (await api.view(id)).output?.published).toBe(false);
});
