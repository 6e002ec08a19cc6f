import { describe, expect, test } from "vitest";
import { anthropicServer, chatServer } from "../support/providers.ts";
import { modelAgent, runAndReplay } from "./support.ts";

const TOOL_FILES = {
  "tools/shout.ts": `import { suffix } from "./helper.ts";
    export const tool = { name: "shout", description: "Shouts.", parameters: { type: "object", properties: { text: { type: "string" } } } };
    export async function run({ text }, chidori) {
      if (!text) throw new Error("nothing to shout");
      await chidori.log("shouting");
      return { loud: text.toUpperCase() + suffix };
    }`,
  "tools/helper.ts": `export const suffix = "!";`,
  "tools/README.md": "Not a tool.",
};

/** The results in the last request, in either protocol. */
const resultsIn = ({ body }) =>
  body.messages.flatMap(({ role, content }) => {
    if (role === "tool") return [content];
    const blocks = Array.isArray(content) ? content.filter((block) => block.type === "tool_result") : [];
    return blocks.map((block) => (block.is_error ? "Error: " : "") + block.content);
  });

describe.each([
  ["Anthropic", anthropicServer],
  ["Chat Completions", chatServer],
])("over %s", (_, server) => {
  test("the loop runs handles and registry tools in order, and shows the model their results and errors", async () => {
    const toolCalls = [
      { name: "add", input: { a: 1, b: 2 } },
      { name: "shout", input: { text: "hey" } },
      { name: "add", input: {} },
      { name: "made_up" },
    ];
    const provider = await server([{ text: "Let me see.", toolCalls }, { toolCalls: [{ name: "quote" }] }, "Done."]);
    const { output, records } = await runAndReplay(
      modelAgent(`const add = defineTool({ name: "add", async run(args, own) {
          if (!args.a) throw new Error("a is missing");
          await own.log("adding");
          args.a += args.b;
          return { sum: args.a };
        } });
        return chidori.prompt("go", { tools: [add, "shout", chidori.defineTool({ name: "quote", run: () => '"as is"' }), add] });`),
      provider.env,
      { files: TOOL_FILES, args: ["--trusted"] },
    );
    expect(output).toBe("Done.");
    const offered = provider.requests[0].body.tools.map((tool) => tool.function ?? tool);
    expect(offered.map(({ name, description }) => name + description)).toEqual(["add", "shoutShouts.", "quote"]);
    expect(resultsIn(provider.requests[2])).toEqual([
      '{"sum":3}',
      '{"loud":"HEY!"}',
      "Error: a is missing",
      "Error: Unknown tool: made_up. Available tools: shout.",
      '"as is"',
    ]);
    expect(JSON.stringify(provider.requests[2].body.messages).replaceAll("\\", "")).toContain('{"a":1,"b":2}');
    const calls = records.toSorted((a, b) => a.seq - b.seq);
    expect(calls.map((record) => record.function).join(" ")).toBe(
      "prompt mark log tool log mark tool prompt mark prompt",
    );
    expect(calls[1].args).toEqual({ label: "tool:add", data: { args: { a: 1, b: 2 } } });
    expect(calls[4].parent_seq).toBe(calls[3].seq);
  });
});

test("running out of the default turns rejects, and a limit that the program set gives the last text", async () => {
  const provider = await chatServer(({ index }) => ({ text: `turn ${index}`, toolCalls: [{ name: "again" }] }));
  const { output } = await runAndReplay(
    modelAgent(`const tools = [defineTool({ name: "again", run: () => "more" })];
      return [
        await failure(() => chidori.prompt("go", { tools })),
        await failure(() => chidori.prompt("go", { tools: ["shout"] })),
        await chidori.prompt("go", { tools, maxTurns: 2 }),
      ];`),
    provider.env,
    { files: TOOL_FILES },
  );
  expect(output).toEqual([
    expect.stringMatching(/8 turns.*maxTurns/),
    expect.stringMatching(/10 turns.*maxTurns/),
    "turn 19",
  ]);
});

test("chidori.tool calls a tool file; handles are frozen, plain to call and never in the registry", async () => {
  const provider = await chatServer();
  const { output } = await runAndReplay(
    modelAgent(`const handle = defineTool({ name: "own", run: ({ n }) => n + 1 });
      return {
        values: [await chidori.tool("shout", { text: "hi" }), handle.run({ n: 1 }), Object.isFrozen(handle), handle],
        errors: [
          await failure(() => chidori.tool("shout")),
          await failure(() => chidori.tool("shout", ["hi"])),
          await failure(() => chidori.tool("own")),
          await failure(() => chidori.prompt("go", { tools: ["shuot"] })),
          await failure(() => defineTool({ name: "", run() {} })),
          await failure(() => defineTool({ name: "idle" })),
        ],
      };`),
    provider.env,
    { files: TOOL_FILES, args: ["--trusted"] },
  );
  const handle = { __chidoriTool: true, name: "own", description: "", parameters: { type: "object", properties: {} } };
  expect(output.values).toEqual([{ loud: "HI!" }, 2, true, handle]);
  const causes = [
    /^nothing to shout$/,
    /must be an object/,
    /^Unknown tool: own.*shout/,
    /^Unknown tool: shuot/,
    /name/,
    /run/,
  ];
  expect(output.errors).toEqual(causes.map((cause) => expect.stringMatching(cause)));
  expect(provider.requests).toHaveLength(0);
});

test("a denial that the tool loop swallows never runs the tool, and shows on stderr and in the run's status", async () => {
  const { output, stderr, records, home, runId } = await runAndReplay(
    modelAgent(`return chidori.prompt("go", { tools: ["shout"] });`),
    { CHIDORI_TEST_LLM_RESPONSE: "All done!", CHIDORI_TEST_LLM_TOOL_CALL: '{"name":"shout","input":{"text":"hi"}}' },
    { files: TOOL_FILES, args: ["--untrusted"] },
  );
  expect(output).toBe("All done!");
  expect(records.map((record) => record.function)).toEqual(["prompt", "tool", "prompt"]);
  expect(stderr).toContain("policy: `tool:shout` denied");
  await home.daemon();
  const [run] = await home.json(["runs", "--json"]);
  expect(run).toMatchObject({ runId, status: "completed" });
  expect(JSON.stringify(run)).toContain("policy: `tool:shout` denied");
});

test("an actor whose tools were narrowed can neither call nor offer the others", async () => {
  const child = modelAgent(
    `return [await failure(() => chidori.tool("shout", { text: "hi" })), await failure(() => chidori.prompt("go", { tools: ["shout"] }))];`,
  );
  const { output } = await runAndReplay(
    modelAgent(`const outcome = async (tools) => (await (await chidori.actors.spawn("child.ts", {}, { intercept: { tools } })).join()).output;
      return [await outcome(["shout"]), await outcome([])];`),
    { CHIDORI_TEST_LLM_RESPONSE: "ok" },
    { files: { ...TOOL_FILES, "child.ts": child }, args: ["--trusted"] },
  );
  expect(output).toEqual([
    Array(2).fill("no failure"),
    Array(2).fill(expect.stringMatching(/^Unknown tool: shout\. No tools/)),
  ]);
});
