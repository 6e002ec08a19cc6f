import { describe, expect, test } from "vitest";
import { project } from "../support/project.ts";
import { anthropicServer, chatServer } from "../support/providers.ts";
import { modelAgent, runAndReplay } from "./support.ts";

describe.each([
  ["Anthropic", anthropicServer, "max_tokens"],
  ["Chat Completions", chatServer, "length"],
])("over %s", (_, server, cutOff) => {
  test("a prompt sends its options, and records its text, its reply and its usage", async () => {
    const provider = await server({ text: "Grüße 🌍", usage: { input: 7, output: 3, cacheRead: 100 } });
    const { output, records } = await runAndReplay(
      modelAgent(`return [
        await chidori.prompt("hi"),
        await chidori.prompt("again", { model: "claude-x", system: "Be brief.", maxTokens: 50, temperature: 0, stream: true }),
      ];`),
      provider.env,
    );
    expect(output).toEqual(["Grüße 🌍", "Grüße 🌍"]);
    expect(records[0]).toMatchObject({ function: "prompt", result: "Grüße 🌍" });
    expect(records[0].args).toEqual({ model: "claude-sonnet-4-6", text: "hi" });
    expect(records[0].token_usage).toEqual({ input_tokens: 7, output_tokens: 3, cache_read_tokens: 100 });
    const [plain, full] = provider.requests;
    expect(provider.requests).toHaveLength(2);
    expect(plain.body).toMatchObject({ model: "claude-sonnet-4-6", max_tokens: 4096 });
    expect(plain.body).not.toHaveProperty("temperature");
    expect(plain.headers["x-api-key"] ?? plain.headers.authorization).toContain(provider.key);
    expect(full.body).toMatchObject({ model: "claude-x", max_tokens: 50, temperature: 0 });
    expect(JSON.stringify(full.body)).toContain("Be brief.");
  });

  test("a reply cut off by a limit that the program never set rejects; by its own limit, it is returned", async () => {
    const half = { text: "Half of", stop: cutOff };
    const provider = await server([half, half, { ...half, toolCalls: [{ name: "act", input: '{"a":' }] }]);
    const { output, records, stderr } = await runAndReplay(
      modelAgent(`return [
        await failure(() => chidori.prompt("a")),
        await chidori.prompt("b", { maxTokens: 2 }),
        (await chidori.context().user("c").respond({ maxTokens: 2 })).response.toolCalls,
      ];`),
      provider.env,
    );
    expect(output).toEqual([expect.stringContaining("maxTokens"), "Half of", []]);
    expect(stderr).toContain("cut off at maxTokens (2)");
    expect(records[0].token_usage.output_tokens).toBe(5);
  });

  test("a refused request or a malformed reply is a catchable error that names the cause and holds no key", async () => {
    const provider = await server((request) => {
      const key = request.headers["x-api-key"] ?? request.headers.authorization;
      return {
        key: { status: 401, message: `Incorrect API key ${key}` },
        page: { raw: "<html>Welcome</html>", headers: { "content-type": "application/json" } },
        huge: { raw: Buffer.alloc(65 * 2 ** 20) },
        shape: { raw: "{}" },
        moved: { status: 307, headers: { location: `${provider.url}/elsewhere` } },
        args: { toolCalls: [{ name: "act", input: "{oops" }] },
        filtered: { text: "I cannot", stop: "refusal" },
      }[request.text];
    });
    const { output, home, runId, stderr } = await runAndReplay(
      modelAgent(`const errors = [];
        for (const text of ["key", "page", "huge", "shape", "moved", "args", "filtered"]) errors.push(await failure(() => chidori.prompt(text)));
        return errors;`),
      provider.env,
    );
    expect(output).toEqual(
      [
        /401.*Incorrect API key/,
        /malformed reply/,
        /more than 64 MB/,
        /malformed reply/,
        /307/,
        /arguments of its call of act/,
        /refusal/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    expect(provider.requests).toHaveLength(7);
    expect(stderr + home.read(`.chidori/runs/${runId}/records.jsonl`)).not.toContain(provider.key);
  });

  test("a JSON Schema is sent to the provider, and an invalid reply goes back once with its issues", async () => {
    const provider = await server(['{"n":"one"}', '{"n":1}', '{"n":-1}', "no JSON"]);
    const { output } = await runAndReplay(
      modelAgent(`const schema = { type: "object", properties: { n: { type: "integer", minimum: 0 } }, required: ["n"] };
        return [await chidori.prompt("count", { schema }), await failure(() => chidori.prompt("count", { schema }))];`),
      provider.env,
    );
    expect(output).toEqual([{ n: 1 }, expect.stringMatching(/does not match the schema.*not valid JSON/s)]);
    const { body } = provider.requests[0];
    expect((body.output_config?.format ?? body.response_format.json_schema).schema.required).toEqual(["n"]);
    expect(provider.requests[1].text).toMatch(/invalid:\n {2}- .*integer.*\(at #\/n\)\nReply/);
    expect(provider.requests[3].text).toContain("less than 0");
    expect(provider.requests).toHaveLength(4);
  });
});

test("a zod schema gives the typed value, also from a server that refuses structured output", async () => {
  const provider = await chatServer(({ body, index }) => {
    if (body.response_format) return { status: 400, message: "response_format is unavailable" };
    return index === 1 ? '{"tags":[1]}' : '```json\n{"tags":["a"]}\n```';
  });
  const { output } = await runAndReplay(
    modelAgent(
      `return chidori.prompt("tag it", { schema: z.object({ tags: z.array(z.string()), by: z.string().default("model") }) });`,
      'import { z } from "zod";',
    ),
    provider.env,
    { packages: true },
  );
  expect(output).toEqual({ tags: ["a"], by: "model" });
  expect(provider.requests[1].body.messages[0]).toMatchObject({
    role: "system",
    content: expect.stringContaining('"tags"'),
  });
  expect(provider.requests[3].text).toContain("(at tags.0)");
});

test("a schema with open keys is put to Anthropic in words, since its own form would forbid every key", async () => {
  const provider = await anthropicServer('{"a":1}');
  const source = modelAgent(
    `return chidori.prompt("map", { schema: { type: "object", additionalProperties: { type: "number" } } });`,
  );
  expect((await runAndReplay(source, provider.env)).output).toEqual({ a: 1 });
  expect(provider.requests[0].body).not.toHaveProperty("output_config");
  expect(provider.requests[0].body.system[0].text).toContain("additionalProperties");
});

test("format, strict and nonEmpty shape the reply, and a bad option rejects before any request", async () => {
  const provider = await chatServer((request) => request.text.slice(1));
  const { output } = await runAndReplay(
    modelAgent(`const ask = (reply, options) => chidori.prompt("=" + reply, options);
      const fence = "\`\`\`";
      return {
        parsed: [
          await ask(' {"a":1} ', { format: "json" }),
          await ask(fence + "json\\r\\n[1]\\r\\n" + fence, { format: "json" }),
          await ask(fence + "\\nnull\\n" + fence, { format: "json", nonEmpty: true }),
          await ask("Sure!", { format: "json", strict: false }),
          await ask(" ", { model: undefined }),
        ],
        errors: [
          await failure(() => ask("Sure! {", { format: "json" })),
          await failure(() => ask(" ", { nonEmpty: true })),
          await failure(() => chidori.prompt(42)),
          await failure(() => ask("", { maxTokens: "50" })),
          await failure(() => ask("", { cache: "1d" })),
          await failure(() => ask("", { tools: [{ name: "bare" }] })),
          await failure(() => chidori.step("s", () => void ask("in a step"))),
        ],
      };`),
    provider.env,
  );
  expect(output.parsed).toEqual([{ a: 1 }, [1], null, "Sure!", " "]);
  const causes = [/not valid JSON.*Sure! \{/, /^nonEmpty:/, /must be a string/, /maxTokens/, /"1d"/, /defineTool/];
  expect(output.errors).toEqual(
    [...causes, /not allowed inside chidori.step/].map((cause) => expect.stringMatching(cause)),
  );
  expect(provider.requests).toHaveLength(7);
});

test("with no provider, the error names the model and the variables to set", async () => {
  const { code, stderr } = await project({ "a.ts": modelAgent(`return chidori.prompt("hi");`) }).cli(["run", "a.ts"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/No provider found for model 'claude-sonnet-4-6'.*ANTHROPIC_API_KEY.*OPENROUTER_API_KEY/);
});

test("the test provider replaces every other, even with an empty reply", async () => {
  const provider = await anthropicServer();
  const source = modelAgent(`return (await chidori.context().user("hi").respond()).response;`);
  const { output } = await runAndReplay(source, { ...provider.env, CHIDORI_TEST_LLM_RESPONSE: "" });
  expect(output).toMatchObject({ content: "", toolCalls: [], stopReason: "end_turn", inputTokens: 0, outputTokens: 0 });
  expect(provider.requests).toHaveLength(0);
});

test("settings that the SDKs would take from the environment by themselves reach no provider", async () => {
  const provider = await chatServer();
  await runAndReplay(modelAgent(`return chidori.prompt("hi", { model: "local" });`), {
    CHIDORI_OPENAI_COMPAT_URL: `${provider.url}/v1/chat/completions?api-version=1`,
    OPENAI_API_KEY: "sk-for-openai-alone",
    OPENAI_ORG_ID: "org-for-openai-alone",
    OPENAI_CUSTOM_HEADERS: "x-token: for-openai-alone",
  });
  expect(provider.requests[0].path).toBe("/v1/chat/completions?api-version=1");
  expect(JSON.stringify(provider.requests[0].headers)).not.toMatch(/alone|authorization/);
});
