import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, REPO } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { LOOPBACK, upstream } from "../support/upstream.ts";

function example(name, env) {
  const app = project({}, env);
  cpSync(join(REPO, "examples", name), app.path(name), {
    recursive: true,
    filter: (path) => !path.endsWith(".chidori"),
  });
  return app;
}

test("the webhook example delivers once the receiver is back", async () => {
  const statuses = [503, 204];
  const server = await upstream({ "/hook": (_, response) => response.writeHead(statuses.shift()).end() });
  const args = ["run", "webhook.ts", "--trusted", "-i", `url=${server.url}/hook`, "-i", "text=v2 is live"];
  expect(await example("webhook.ts", LOOPBACK).json(args)).toEqual({ delivered: true, status: 204 });
  expect(server.requests.map(({ body }) => JSON.parse(body).text)).toEqual(["v2 is live", "v2 is live"]);
});

test("the approval example shows its draft, and saves it only on a yes", async () => {
  const app = example("approval.ts", { CHIDORI_TEST_LLM_RESPONSE: "Billing is new." });
  const args = ["run", "approval.ts", "--trusted", "-i", "topic=billing"];
  const unanswered = await app.cli(args);
  expect(unanswered.stderr).toContain("Billing is new.");
  expect([JSON.parse(unanswered.stdout), existsSync(app.path("announcement.md"))]).toEqual([
    { published: null },
    false,
  ]);
  expect(await app.json(args, { stdin: "yes\n" })).toEqual({ published: "announcement.md" });
  expect(app.read("announcement.md")).toBe("Billing is new.\n");
});

test("the shared prompt example gives both prompts the house style", async () => {
  const provider = await anthropicServer();
  const output = await example("shared-prompt", provider.env).json([
    "run",
    "shared-prompt/agent.ts",
    "-i",
    "text=It works.",
  ]);
  const prompt = (task) =>
    `echo: You write for customers.\n- Avoid jargon.\n- Avoid superlatives.\n\n${task}\n\n<text>\nIt works.\n</text>`;
  expect(output).toEqual({
    headline: prompt("Give this text a headline of at most eight words."),
    summary: prompt("Say in one sentence what this text means for the reader."),
  });
});
