import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { chatServer } from "../support/providers.ts";

const sessionOf = ({ stderr }) => /^session (\S+)$/m.exec(stderr)?.[1];
const contents = (request) => request.body.messages.map(({ content }) => content);

test("a chat is one run, sends each turn once, and carries on with its system prompt and model", async () => {
  const provider = await chatServer();
  const p = project({}, provider.env);

  const first = await p.cli(["chat", "-s", "Be terse.", "-m", "tiny"], { stdin: "one\r\n\n  twö \nEXIT\nunread\n" });
  expect(first).toMatchObject({ code: 0, stdout: "assistant> echo: one\nassistant> echo: twö\n" });
  expect(first.stderr).toMatch(/you> .*Turns: 2\. Tokens: 20 in \/ 10 out/s);
  const id = sessionOf(first);

  const second = await p.cli(["chat", "--resume", id], { stdin: "three\n" });
  expect(second.stdout, second.stderr).toBe(
    "you> one\nassistant> echo: one\nyou> twö\nassistant> echo: twö\nassistant> echo: three\n",
  );
  expect(second.stderr).toContain("Turns: 3. Tokens: 30 in / 15 out");
  expect(provider.requests.map(({ text, body }) => [text, body.model])).toEqual([
    ["one", "tiny"],
    ["twö", "tiny"],
    ["three", "tiny"],
  ]);
  expect(contents(provider.requests[2])).toEqual(["Be terse.", "one", "echo: one", "twö", "echo: twö", "three"]);
  expect(readdirSync(p.path(".chidori/runs"))).toEqual([id]);
  expect(JSON.parse(p.read(`.chidori/runs/${id}/output.json`)).transcript).toHaveLength(6);

  expect(await p.cli(["chat", "--resume", id, "-m", "other"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("keeps the --model"),
  });
  expect((await p.cli(["chat", "--resume", "unknown"])).code).toBe(1);
});

test("a failed turn is dropped, be it the first or the last, and can be tried again", async () => {
  const refusal = { status: 400, message: "no thanks" };
  const provider = await chatServer([refusal, "A", refusal, "B", refusal]);
  const p = project({}, provider.env);
  const chat = await p.cli(["chat"], { stdin: "a\na\nlost\nb\nlast\n:q\n" });
  expect(chat).toMatchObject({ code: 0, stdout: "assistant> A\nassistant> B\n" });
  expect(chat.stderr.match(/no thanks/g)).toHaveLength(3);
  expect(contents(provider.requests[3]).slice(1)).toEqual(["a", "A", "b"]);

  expect((await p.cli(["chat", "--resume", sessionOf(chat)])).stdout).toBe(
    "you> a\nassistant> A\nyou> b\nassistant> B\n",
  );
  expect(provider.requests).toHaveLength(5);
});

test("a reply streams, and a turn that a kill cut short is finished on resume", async () => {
  const provider = await chatServer(["A", { text: "half a reply", midway: "hold" }, "whole"]);
  const p = project({}, provider.env);
  const chat = p.start("chidori", ["chat"], { stdin: "a\nb\n" });
  await expect.poll(() => chat.stdout).toBe("assistant> A\nassistant> half ");
  const id = sessionOf(await chat.kill());

  expect(await p.cli(["chat", "--resume", id])).toMatchObject({
    code: 0,
    stdout: "you> a\nassistant> A\nyou> b\nassistant> whole\n",
  });
  expect(provider.requests.map(({ text }) => text)).toEqual(["a", "b", "b"]);
});

test("an agent file's own calls and handled failures do not repeat earlier turns", async () => {
  const provider = await chatServer();
  const p = project(
    {
      "agent.ts": agent(`
        const history = [];
        for (const text of input.messages) {
          await chidori.workspace.read("missing.txt").catch(() => {});
          const draft = await chidori.prompt(text, { type: "draft" });
          history.push({ role: "user", text }, { role: "assistant", text: draft.toUpperCase() });
        }
        await chidori.log("turns", { count: input.messages.length });
        return { history };`),
      "plain.ts": agent("return 1;"),
    },
    provider.env,
  );
  const chat = await p.cli(["chat", "agent.ts"], { stdin: "a\nb\nc\n" });
  expect(chat.stdout, chat.stderr).toBe("assistant> ECHO: A\nassistant> ECHO: B\nassistant> ECHO: C\n");
  expect(provider.requests.map(({ text }) => text)).toEqual(["a", "b", "c"]);
  expect((await p.cli(["verify", "agent.ts", sessionOf(chat)])).code).toBe(0);

  expect(await p.cli(["chat", "plain.ts"], { stdin: "a\n" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("{ transcript }"),
  });
});
