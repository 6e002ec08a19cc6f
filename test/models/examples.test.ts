import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPO } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { runAndReplay } from "./support.ts";

async function runExample(name, script, input, { args = [], stdin = "" } = {}) {
  const provider = await anthropicServer(script);
  const source = readFileSync(join(REPO, "examples", `${name}.ts`), "utf8");
  const run = await runAndReplay(source, provider.env, { args: ["-i", JSON.stringify(input), ...args], stdin });
  return { ...run, requests: provider.requests };
}

test("the summarizer summarises its document", async () => {
  const { output, requests } = await runExample("summarizer", "- short", { document: "A long text." });
  expect(output).toEqual({ summary: "- short" });
  expect(requests[0].text).toContain("A long text.");
});

test("the cached Q&A sends the same marked prefix with each question", async () => {
  const script = ["Yes.", { text: "No.", usage: { cacheRead: 900 } }];
  const { output, requests } = await runExample("cached-qa", script, { document: "Facts.", questions: ["A?", "B?"] });
  expect(output.answers).toEqual([
    { question: "A?", answer: "Yes.", cachedTokens: 0 },
    { question: "B?", answer: "No.", cachedTokens: 900 },
  ]);
  const [first, second] = requests.map(({ body }) => body.messages.slice(0, -1));
  expect(second).toEqual(first);
  expect(first).toMatchObject([{ content: [{ cache_control: { type: "ephemeral" } }] }]);
});

test("the streaming example labels its plan and its answer", async () => {
  const { events } = await runExample(
    "labelled-streaming",
    ["Think.", "It scatters."],
    { question: "Why?" },
    { args: ["--stream"] },
  );
  const deltas = events
    .filter(({ type }) => type === "prompt_delta")
    .map(({ prompt_type, delta }) => [prompt_type, delta]);
  expect(deltas).toEqual([
    ["progress", "Think."],
    ["final", "It "],
    ["final", "scatters."],
  ]);
});

test("the tool example lets the model correct a bad call", async () => {
  const ask = (part) => ({ toolCalls: [{ name: "check_stock", input: { part } }] });
  const { output, requests } = await runExample("tool-use", [ask("hinges"), ask("hinge"), "Only 4."], {
    question: "Hinges?",
  });
  expect(output).toEqual({ answer: "Only 4." });
  expect(requests.map(({ text }) => text)).toEqual([
    "Hinges?",
    "No such part. We carry: bolt, hinge",
    '{"part":"hinge","inStock":4}',
  ]);
});

test("the hand-driven loop asks a person before a large refund", async () => {
  const toolCalls = [20, 250].map((usd) => ({ name: "refund", input: { order: "7", usd } }));
  const { output, requests } = await runExample(
    "manual-tool-loop",
    [{ toolCalls }, "One of two."],
    { request: "Both" },
    { stdin: "no\n" },
  );
  expect(output).toEqual({ answer: "One of two." });
  expect(requests[1].text).toBe("Refunded $20 on order 7.A supervisor declined this refund.");
});

test("the drafts are all in flight at once, and the chosen one wins", async () => {
  const allAsked = Promise.withResolvers();
  const script = async ({ index, text }) => {
    if (index === 3) return '{"best":"formal"}';
    if (index === 2) allAsked.resolve();
    await allAsked.promise;
    return `${text.split(" ")[2]} slogan`;
  };
  const { output } = await runExample("parallel-drafts", script, { topic: "tea" });
  expect(output.drafts.map(({ text }) => text)).toEqual(["plain slogan", "playful slogan", "formal slogan"]);
  expect(output.winner).toEqual({ tone: "formal", text: "formal slogan" });
});
