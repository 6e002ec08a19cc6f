import { expect, test } from "vitest";
import { anthropicServer, chatServer } from "../support/providers.ts";
import { modelAgent, runAndReplay } from "./support.ts";

const dialogueOf = (request) => request.body.messages.map(({ role, content }) => `${role}: ${content}`);

test("a context builds its request in order, and leaves its parent usable", async () => {
  const provider = await chatServer(["one", { text: "two", reasoning: "hmm", usage: { cacheRead: 4 } }, "three"]);
  const { output } = await runAndReplay(
    modelAgent(`const base = chidori.context({ system: "A" }).system("B").doc("notes", "12345");
      const first = await base.user("q1").assistant("a1").user("q2").prompt({ system: "C", format: "json" });
      const second = await base.user("other").respond();
      await second.context.user("more").prompt();
      return {
        text: first.text,
        response: second.response,
        estimate: base.estimateTokens(),
        empty: await failure(() => chidori.context({ system: "A" }).prompt()),
        digest: base.digest(),
        same: [chidori.context().system("A\\n\\nB").doc("notes", "12345").digest(), base.digest({ type: "draft", maxTokens: 4096 })],
        different: [base.user("x"), base.cacheBreakpoint(), base.tools(["t"])].map((context) => context.digest())
          .concat([{ model: "m" }, { maxTokens: 1 }, { temperature: 1 }].map(base.digest)),
      };`),
    provider.env,
  );
  const doc = 'user: <document label="notes">\n12345\n</document>';
  expect(provider.requests.map(dialogueOf)).toEqual([
    ["system: A\n\nB\n\nC", doc, "user: q1", "assistant: a1", "user: q2"],
    ["system: A\n\nB", doc, "user: other"],
    ["system: A\n\nB", doc, "user: other", "assistant: two", "user: more"],
  ]);
  expect(output).toMatchObject({ text: "one", estimate: 2, empty: expect.stringContaining("no messages") });
  expect(output.response).toEqual({
    content: "two",
    blocks: [{ type: "text", text: "two" }],
    toolCalls: [],
    stopReason: "end_turn",
    inputTokens: 10,
    outputTokens: 5,
    cacheCreationTokens: 0,
    cacheReadTokens: 4,
    reasoning: "hmm",
  });
  expect(output.digest).toMatch(/^[0-9a-f]{64}$/);
  expect(output.same).toEqual([output.digest, output.digest]);
  expect(new Set([output.digest, ...output.different]).size).toBe(7);
});

test("Anthropic gets at most four cache marks, in an order that it accepts", async () => {
  const provider = await anthropicServer();
  await runAndReplay(
    modelAgent(`const tools = ["a", "b"].map((name) => defineTool({ name, run() {} }));
      await chidori.prompt("lone", { system: "S", model: "claude-haiku" });
      await chidori.prompt("off", { system: "S", tools, cache: false });
      let context = chidori.context({ system: "S", tools });
      for (const text of ["1", "2", "3"]) context = context.user(text).cacheBreakpoint().assistant("");
      await context.user("4").prompt();
      await chidori.context({ system: "S" }).doc("d", "D").cacheBreakpoint("1h").user("q").prompt();
      await chidori.prompt("hour", { tools, cache: { ttl: "1h" } });`),
    provider.env,
  );
  const marksOf = ({ body }) =>
    [...(body.tools ?? []), ...(body.system ?? []), ...body.messages.flatMap((message) => message.content)]
      .filter((block) => block.cache_control?.type === "ephemeral")
      .map((block) => `${block.name ?? block.text.slice(0, 4)} ${block.cache_control.ttl ?? "5m"}`);
  expect(provider.requests.map(marksOf)).toEqual([
    ["S 5m"],
    [],
    ["b 5m", "S 5m", "3 5m", "4 5m"],
    ["S 1h", "<doc 1h", "q 5m"],
    ["b 1h", "hour 1h"],
  ]);
  const beta = "extended-cache-ttl-2025-04-11";
  expect(provider.requests.map(({ headers }) => headers["anthropic-beta"]).slice(2)).toEqual([undefined, beta, beta]);
  expect(provider.requests[0].body.model).toBe("claude-haiku-4-5");
});

test("compaction summarises the older turns, keeps the head, and never parts a tool call from its result", async () => {
  const provider = await chatServer([{ toolCalls: [{ name: "t" }, { name: "t" }] }, "SUMMARY", "done"]);
  const { output } = await runAndReplay(
    modelAgent(`const start = chidori.context({ system: "S" }).doc("d", "D").user("u1").assistant("a1").system("T").doc("e", "E").user("u2");
      const { response, context } = await start.respond();
      const long = response.toolCalls.reduce((next, call) => next.toolResult(call.id, "r"), context);
      const untouched = [await long.compact({ budgetTokens: 1000 }), await long.compact({ keepTurns: 6 })];
      await (await long.compact({ keepTurns: 1, instructions: "Shorten." })).prompt();
      return untouched.map((same) => same === long);`),
    provider.env,
  );
  expect(output).toEqual([true, true]);
  expect(provider.requests.slice(1).map(dialogueOf)).toEqual([
    ["system: Shorten.", 'user: User: u1\n\nAssistant: a1\n\nUser: <document label="e">\nE\n</document>\n\nUser: u2'],
    [
      "system: S\n\nT",
      'user: <document label="d">\nD\n</document>',
      "user: <conversation-summary>\nSUMMARY\n</conversation-summary>",
      "assistant: null",
      "tool: r",
      "tool: r",
    ],
  ]);
});

test("a conversation keeps its dialogue through overlapping turns, a failed turn and compaction", async () => {
  const provider = await chatServer(({ text }) => {
    if (text === "bad") return { status: 400 };
    return text.startsWith("User:") ? "SUMMARY" : text.toUpperCase();
  });
  const { output, records } = await runAndReplay(
    modelAgent(`const chat = chidori.conversation({ system: "S", model: "m", temperature: 0.5, compact: { keepTurns: 4 } });
      const replies = await Promise.all([chat.say("a"), chat.say("b", { temperature: undefined, model: "n" })]);
      await failure(() => chat.say("bad"));
      replies.push((await chat.respond("c")).content, await chat.say("d"));
      chat.history().pop();
      return { replies, history: chat.history().map(({ role, text }) => role[0] + text).join(), length: chat.length };`),
    provider.env,
  );
  expect(output).toEqual({ replies: ["A", "B", "C", "D"], history: "ua,aA,ub,aB,uc,aC,ud,aD", length: 4 });
  expect(provider.requests[1].body).toMatchObject({ model: "n", temperature: 0.5 });
  expect(provider.requests.at(-2).body.model).toBe("m");
  expect(dialogueOf(provider.requests.at(-1)).slice(1)).toEqual([
    "user: <conversation-summary>\nSUMMARY\n</conversation-summary>",
    ...["user: b", "assistant: B", "user: c", "assistant: C", "user: d"],
  ]);
  expect(records[0].args.type).toBe("final");
});

test("a conversation's loop skips blank lines, and stops at an exit word, a condition or its limit", async () => {
  const { output, records } = await runAndReplay(
    modelAgent(`const seen = [];
      const chat = chidori.conversation();
      await chat.loop({ onReply: (reply, message) => seen.push(message + ">" + reply) });
      await chat.loop({ prompt: (round) => "Round " + round, until: (message) => message === "d" });
      return { seen, turns: (await chat.loop({ maxTurns: 1, exit: "bye" })).length };`),
    { CHIDORI_TEST_LLM_RESPONSE: "ok" },
    { stdin: " a \n\nb\nQUIT\nc\nd\nquit\nunread\n" },
  );
  expect(output).toEqual({ seen: ["a>ok", "b>ok"], turns: 10 });
  const questions = records.filter((record) => record.function === "input").map((record) => record.args.prompt);
  expect(questions).toEqual(["You:", "You:", "You:", "You:", "Round 0", "Round 1", "You:"]);
});
