import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { expectRefusal, jsonLines, record, recordsIn, runIdOf, runPath } from "./support.ts";

test("stdout holds the output alone, and the run directory holds the run", async () => {
  const home = project(
    {
      "agent.ts": agent(`console.log("thinking");
        await chidori.log("asking", { who: input.name });
        return { reply: await chidori.prompt("hi"), input };`),
      "notes.txt": "é\n",
    },
    { CHIDORI_TEST_LLM_RESPONSE: "hello" },
  );
  const { stdout, stderr, runId } = await record(home, ["-i", "name=Ada", "-i", '{"n":3}', "-i", "notes=@notes.txt"]);
  const input = { name: "Ada", n: 3, notes: "é\n" };
  expect(stdout).toBe(`${JSON.stringify({ reply: "hello", input }, null, 2)}\n`);
  expect(stderr).toMatch(/^Run id: [0-9a-f-]{36}\nthinking\nprompt #2 started.*\nprompt #2 finished.*\n$/);
  expect(readdirSync(home.path(".chidori/runs"))).toEqual([runId]);
  expect(JSON.parse(home.read(runPath(runId, "input.json")))).toEqual(input);
  expect(home.read(runPath(runId, "output.json"))).toBe(stdout);
  expect(recordsIn(home, runId)).toMatchObject([
    { seq: 1, function: "log", result: null },
    { seq: 2, function: "prompt", result: expect.anything(), args: { model: "claude-sonnet-4-6" } },
  ]);
  for (const file of readdirSync(home.path(runPath(runId))))
    expect(home.read(runPath(runId, file))).not.toContain(home.dir);

  const loud = await record(home, ["-v", "--trace", "--no-isolate", "--model", "gpt-5"], {
    env: { CHIDORI_QUIET: "1" },
  });
  expect(loud.stderr).toMatch(/^log #1 .*asking/m);
  expect(loud.stderr).not.toContain("started");
  const log = JSON.parse(loud.stderr.slice(loud.stderr.indexOf("\n{\n")));
  expect(log).toMatchObject({
    run_id: loud.runId,
    calls: [{ seq: 1 }, { args: { model: "gpt-5" } }],
    total_input_tokens: 0,
  });
});

test("--stream prints tokens and calls as they happen, and ends with how the run did", async () => {
  const provider = await anthropicServer("two words");
  const home = project(
    {
      "agent.ts": agent(`const reply = await chidori.prompt("hi", { type: "draft" });
        if (input.then === "fail") throw new Error("no good");
        if (input.then === "wait") await chidori.signal(["go", "stop"]);
        return reply;`),
    },
    provider.env,
  );
  const stream = async (then) => {
    const result = await home.cli(["run", "agent.ts", "--stream", "-i", `then=${then}`]);
    return { ...result, events: jsonLines(result.stdout) };
  };
  const [done, failed, paused] = await Promise.all(["end", "fail", "wait"].map(stream));
  expect(done.events).toMatchObject([
    { type: "prompt_start", seq: 1, prompt_type: "draft" },
    { type: "prompt_delta", delta: "two " },
    { type: "prompt_delta", delta: "words" },
    { type: "prompt_end", error: null },
    { type: "call", record: { seq: 1, token_usage: { input_tokens: 10, output_tokens: 5 } } },
    { type: "done", run_id: done.runId, status: "completed", output: "two words" },
  ]);
  expect([failed.code, failed.events.at(-1)]).toMatchObject([
    1,
    { status: "failed", error: expect.stringMatching(/no good.*agent\.ts:5/s) },
  ]);
  expect([paused.code, paused.events.at(-1)]).toMatchObject([0, { status: "paused", pending_signal: ["go", "stop"] }]);
});

test("input reads a line of stdin for each question, and its details are shown but never kept", async () => {
  const home = project({
    "agent.ts": agent(`const first = await chidori.input("First?", { details: ["the", "fine", "print"].join("-") });
      const rest = [await chidori.input("Second?", { default: "two" }), await chidori.input("Third?")];
      return [first, ...rest, await chidori.input("Fourth?", { default: "four" }), await chidori.input("Fifth?").catch(String)];`),
  });
  const { output, stderr } = await record(home, [], { stdin: "\uFEFFone é\r\n\n\n" });
  expect(output).toEqual(["one é", "two", "", "four", expect.stringContaining("end-of-file")]);
  expect(stderr).toContain("the-fine-print\nFirst?");

  const waiting = home.start("chidori", ["run", "agent.ts"], { stdin: "open" });
  await expect.poll(() => waiting.stderr).toContain("First?");
  const { code, runId, stderr: farewell } = await waiting.kill("SIGINT");
  expect([code, farewell]).toEqual([130, expect.stringContaining(`chidori resume ${runId}`)]);
  for (const file of readdirSync(home.path(runPath(runId))))
    expect(home.read(runPath(runId, file))).not.toContain("the-fine-print");
  expect(await home.json(["snapshot", runId])).toMatchObject({
    pending: { seq: 1, kind: "input", args: { prompt: "First?" } },
  });
  expect((await home.json(["resume", runId], { stdin: "later\n\n\n" }))[0]).toBe("later");
});

test("timers are sat out, and a wait that only an outside signal can end pauses the run", async () => {
  const home = project({
    "agent.ts": agent(`await new Promise((resolve) => setTimeout(resolve, 30));
      const early = await chidori.signal("never", { timeoutMs: 30 });
      return [early.timedOut, (await chidori.signal("go")).payload];`),
  });
  const { stdout, stderr, runId } = await record(home);
  expect(stdout).toBe("");
  expect(stderr).toContain(`chidori signal ${runId} go`);
  expect(existsSync(home.path(runPath(runId, "output.json")))).toBe(false);
  expect((await home.cli(["signal", runId, "go", "7"])).code).toBe(0);
  expect(await home.json(["resume", "agent.ts", runId])).toEqual([true, 7]);
  expect(JSON.parse(home.read(runPath(runId, "output.json")))).toEqual([true, 7]);
});

test("a run pauses at its budget, before the call that would pass it", async () => {
  const provider = await anthropicServer();
  const home = project({ "agent.ts": agent(`return chidori.prompt("hi", { maxTokens: 500 });`) }, provider.env);
  const { stdout, stderr, runId } = await record(home, ["--budget-tokens", "100"]);
  expect([stdout, provider.requests.length]).toEqual(["", 0]);
  expect(stderr).toContain(`chidori budget ${runId}`);
});

test("Ctrl-Z stops the process without blocking other runs, and it goes on when continued", async () => {
  const home = project({
    "agent.ts": agent(
      `while (!(await chidori.pollSignal("enough"))) await chidori.memory.set("busy", true); return "done";`,
    ),
    "other.ts": agent("return 1;"),
  });
  const busy = home.start("chidori", ["run", "agent.ts"]);
  const runId = await runIdOf(busy);
  busy.child.kill("SIGTSTP");
  await expect
    .poll(() => execFileSync("ps", ["-o", "stat=", "-p", String(busy.child.pid)], { encoding: "utf8" }))
    .toMatch(/^T/);
  expect(await home.json(["run", "other.ts"])).toBe(1);
  busy.child.kill("SIGCONT");
  expect((await home.cli(["signal", runId, "enough"])).code).toBe(0);
  expect(await busy.done).toMatchObject({ code: 0, stdout: '"done"\n' });
});

test("each mistake gets one line and its exit code", async () => {
  const home = project({
    "agent.ts": agent("return 1;"),
    "syntax.ts": "const = ;",
    "imports.ts": agent("return nope;", 'import nope from "./nope.ts";'),
    "library.ts": "export const one = 1;",
  });
  const cases = [
    [["run", "syntax.ts"], 1, /syntax\.ts:1/],
    [["run", "imports.ts"], 1, /imports\.ts.*nope\.ts|nope\.ts.*imports\.ts/],
    [["run", "nowhere/agent.ts"], 1, /No agent file/],
    [["run", "agent.ts", "-i", "{oops"], 1, /--input/],
    [["run", "agent.ts", "--trusted", "--untrusted"], 2, /cannot be used with/],
    [["check", "syntax.ts"], 2, /syntax\.ts:1/],
    [["check", "library.ts"], 2, /did not call run/],
    [["trace", "no-such-run"], 1, /No run "no-such-run"/],
    [["resume", "agent.ts", "../.."], 1, /No run/],
    [["resume", "some-run", "--retry-failed", "--until-seq", "1"], 2, /cannot be used with/],
  ];
  for (const [args, code, pattern] of cases) expectRefusal(await home.cli(args), code, pattern);
  expect([existsSync(home.path("nowhere")), existsSync(home.path(".chidori/runs"))]).toEqual([false, false]);
  expect(await home.cli(["check", "agent.ts"])).toMatchObject({ code: 0, stdout: "OK: agent.ts\n" });
});

test("--stream ends with done even if the file does not compile", async () => {
  const { code, stdout } = await project({ "agent.ts": "run(" }).cli(["run", "agent.ts", "--stream"]);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    1,
    { type: "done", status: "failed", error: expect.stringContaining("agent.ts:1") },
  ]);
});
