import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, REPO } from "../support/project.ts";
import { chatServer } from "../support/providers.ts";

test("the docs template chats over the manual", async () => {
  const provider = await chatServer("Use chidori add.");
  const p = project({}, provider.env);
  expect(await p.cli(["init", "my docs", "-t", "docs"])).toMatchObject({ code: 0, stdout: "" });
  const chat = await p.cli(["chat", "agent.ts"], { cwd: p.path("my docs"), stdin: "How do I get zod?\n" });
  expect(chat.stdout, chat.stderr).toBe("assistant> Use chidori add.\n");
  expect(provider.requests[0].body.messages[0].content).toContain(readFileSync(join(REPO, "docs/packages.md"), "utf8"));
});

test("the chat template, chosen from the menu, also works under run", async () => {
  const p = project({}, { CHIDORI_TEST_LLM_RESPONSE: "Hello." });
  expect(await p.cli(["init"], { stdin: "9\n2\n" })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("not on the list"),
  });
  expect(await p.json(["run", "agent.ts"], { stdin: "hi\nexit\n" })).toEqual({
    transcript: [
      { role: "user", text: "hi" },
      { role: "assistant", text: "Hello." },
    ],
  });
});

test("the worker template uses its tools", async () => {
  const toolCalls = [{ name: "list_files" }, { name: "read_file", input: { path: "README.md" } }];
  const provider = await chatServer([{ toolCalls }, "Done."]);
  const p = project({}, provider.env);
  await p.cli(["init", "--template", "worker"]);
  expect(await p.json(["run", "agent.ts", "-i", "task=Look"])).toEqual({ task: "Look", answer: "Done." });
  expect(provider.requests[1].body.messages.slice(-2).map(({ content }) => content)).toEqual([
    '["README.md","agent.ts"]',
    p.read("README.md"),
  ]);
});

test("init writes nothing if one file exists, or if no template is chosen", async () => {
  const p = project({ "README.md": "mine" });
  expect(await p.cli(["init", "-t", "docs"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("README.md already exists"),
  });
  expect(await p.cli(["init", "new"])).toMatchObject({ code: 1, stderr: expect.stringContaining("--template") });
  expect((await p.cli(["init", "new", "-t", "other"])).code).toBe(2);
  expect(readdirSync(p.dir)).toEqual(["README.md"]);
  expect(p.read("README.md")).toBe("mine");
});

test("demo runs the chosen example in a directory of its own", async () => {
  const p = project({}, { CHIDORI_TEST_LLM_RESPONSE: "A short summary." });
  const { code, stdout, stderr, runId } = await p.cli(["demo"], { stdin: "summarizer\n", env: { TMPDIR: p.dir } });
  expect(code, stderr).toBe(0);
  expect(stdout).toContain("A short summary.");
  expect(readdirSync(join(/^\$ cd (.*)/m.exec(stderr)[1], "examples/.chidori/runs"))).toEqual([runId]);
});
