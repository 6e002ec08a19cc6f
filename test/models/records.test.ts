import { readdirSync, statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { anthropicServer, chatServer } from "../support/providers.ts";
import { modelAgent, runAndReplay } from "./support.ts";

const occurrences = (text, part) => text.split(part).length - 1;

test("a conversation of 500 turns stores under three times its text", async () => {
  const reply = "An answer of ordinary length. ".repeat(20);
  const { output, home, runId } = await runAndReplay(
    modelAgent(`const chat = chidori.conversation({ system: "You are patient." });
      for (let turn = 0; turn < 500; turn++) await chat.say(("Question " + turn + ", at some length. ").repeat(7));
      return chat.history().reduce((sum, { text }) => sum + text.length, 0);`),
    { CHIDORI_TEST_LLM_RESPONSE: reply },
  );
  expect(statSync(home.path(".chidori/runs", runId, "records.jsonl")).size).toBeLessThan(3 * output);
  expect(statSync(home.path(".chidori/store/data.mdb")).size).toBeLessThan(3 * output);
});

test("a document is recorded once, whether its context is forked, built afresh, compacted or in a tool loop", async () => {
  const provider = await chatServer(({ text }) => (text === "loop" ? { toolCalls: [{ name: "t" }] } : "ok"));
  const { records } = await runAndReplay(
    modelAgent(`const briefed = () => chidori.context().doc("d", "THE DOCUMENT");
      const base = briefed();
      await Promise.all(["a", "b"].map((question) => base.user(question).prompt()));
      const { context } = await briefed().user("THE QUESTION").assistant("a").user("c").prompt();
      await (await context.compact({ keepTurns: 3 })).user("d").prompt();
      await chidori.prompt("loop", { system: "THE SYSTEM", tools: [defineTool({ name: "t", description: "THE TOOL", run() {} })] });`),
    provider.env,
  );
  const stored = JSON.stringify(records);
  expect(["DOCUMENT", "QUESTION", "SYSTEM", "TOOL"].map((part) => occurrences(stored, `THE ${part}`))).toEqual([
    1, 1, 1, 1,
  ]);
  expect(provider.requests.filter(({ body }) => JSON.stringify(body).includes("THE DOCUMENT"))).toHaveLength(4);
});

test("a change to any part of a request is a divergence, but another default model is not", async () => {
  const source = (system, base, options) =>
    modelAgent(`const start = chidori.context({ system: "${system}" });
      const a = (await start.user("a").prompt()).context;
      const b = (await start.user("b").prompt()).context;
      return (await ${base}.user("go on").prompt(${options})).text;`);
  const { home, runId } = await runAndReplay(source("S", "a", ""), { CHIDORI_TEST_LLM_RESPONSE: "ok" });
  const resume = (...flags) => home.cli(["resume", "agent.ts", runId, "--allow-source-change", ...flags]);
  expect(await resume("--model", "another")).toMatchObject({ code: 0, stdout: '"ok"\n' });
  for (const [changed, seq] of [
    [source("T", "a", ""), 1],
    [source("S", "b", ""), 3],
    [source("S", "a", '{ model: "another" }'), 3],
  ]) {
    home.write("agent.ts", changed);
    expect((await resume()).stderr).toContain(`Replay divergence at seq ${seq}`);
  }
});

test("a call is priced by the run's own prices, then by the catalogue, and is otherwise unknown", async () => {
  const usage = { input: 100_000, output: 10_000, cacheRead: 100_000, cacheWrite: 100_000 };
  const provider = await anthropicServer({ text: "ok", usage });
  const prices = {
    claude: { input_per_mtok: 9, output_per_mtok: 9 },
    "claude-own": { input_per_mtok: 2, output_per_mtok: 10 },
  };
  const home = project({ "agent.ts": modelAgent(`await chidori.prompt("hi");`) }, provider.env);
  const costOf = async (model, env = {}) => {
    const { runId } = await home.cli(["run", "agent.ts", "--model", model], { env });
    return /Est cost: *(.*)/.exec((await home.cli(["trace", runId])).stdout)?.[1];
  };
  expect(await costOf("claude-own-1", { CHIDORI_PRICING: JSON.stringify(prices) })).toMatch(/^\$0\.60*\b/);
  // $3 in, $15 out, $0.30 to read the cache and $3.75 to write it.
  expect(await costOf("claude-sonnet")).toMatch(/^\$0\.8550*\b/);
  expect(await costOf("claude-own-1")).toContain("unknown");
  const invalid = await home.cli(["run", "agent.ts"], { env: { CHIDORI_PRICING: '{"m":{"input":1}}' } });
  expect(invalid).toMatchObject({ code: 1, stderr: expect.stringContaining('CHIDORI_PRICING, the price of "m"') });
});

test("the prompt cache answers a repeated request across runs, but never from a test reply or a damaged file", async () => {
  const provider = await chatServer(({ index }) => `real ${index}`);
  const cache = project();
  const env = { CHIDORI_PROMPT_CACHE_DIR: cache.path("my cache") };
  const run = (more) => runAndReplay(modelAgent(`return chidori.prompt("hi");`), { ...env, ...more });
  await run({ CHIDORI_TEST_LLM_RESPONSE: "canned" });
  expect((await run(provider.env)).output).toBe("real 0");
  const hit = await run(provider.env);
  expect(hit.output).toBe("real 0");
  expect(hit.records[0]).not.toHaveProperty("token_usage");
  for (const name of readdirSync(cache.path("my cache"))) writeFileSync(cache.path("my cache", name), "{");
  expect((await run(provider.env)).output).toBe("real 1");
});
