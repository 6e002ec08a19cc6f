import { existsSync, readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { copyOf, expectRefusal, listing, record, recordsIn, runPath, writeRecords } from "./support.ts";

const FILES = {
  "agent.ts": agent(
    `const reply = await chidori.prompt(ask(input.topic));
    await chidori.workspace.write("out.md", reply);
    const shouted = await chidori.callAgent("shout.ts", { reply });
    const id = crypto.randomUUID();
    await new Promise((resolve) => setTimeout(resolve, 5));
    return { shouted, id, at: Date.now(), luck: Math.random() };`,
    'import { ask } from "./ask.ts";',
  ),
  "ask.ts": "export const ask = (topic) => `Tell me\nabout ` + topic;\n",
  "shout.ts": agent(`await chidori.log("shouting"); return input.reply.toUpperCase();`),
};

async function recorded() {
  const provider = await anthropicServer("they hoot");
  const home = project(FILES, provider.env);
  return { home, ...(await record(home, ["--trusted", "-i", "topic=owls"])) };
}

test("a run directory is enough to verify, trace and snapshot, with no provider and no file touched", async () => {
  const { home, runId, output } = await recorded();
  const copy = copyOf(home, runId, FILES);
  const before = listing(copy);
  expect((await copy.cli(["verify", "agent.ts", runId])).stdout).toMatch(/^verified: .* 5 calls/);
  expect(await copy.json(["resume", "agent.ts", runId, "--ci", "--trusted"])).toEqual({
    status: "match",
    run_id: runId,
    checkpoint_path: copy.path(".chidori/runs", runId),
    calls_expected: 5,
    calls_replayed: 5,
    live_cost_usd: 0,
    recorded_input_tokens: 10,
    recorded_output_tokens: 5,
    output,
  });
  expect((await copy.cli(["trace", runId])).stdout).toBe((await home.cli(["trace", runId])).stdout);
  expect(await copy.json(["snapshot", runId])).toMatchObject({
    run_id: runId,
    call_log_len: 5,
    abi: { typescript_runtime: 1, engine_fork: "v8" },
    snapshot_file: null,
    entry: { path: "agent.ts", hash: expect.stringMatching(/^[0-9a-f]{64}$/) },
    pending: null,
  });
  expect(listing(copy)).toEqual(before);
});

test("a checkout with byte-order marks, CRLF and blank lines verifies and resumes", async () => {
  const { home, runId, output } = await recorded();
  const copy = copyOf(home, runId);
  const saved = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  for (const [path, text] of Object.entries(FILES)) copy.write(`mes agents é/${path}`, saved(text));
  for (const name of readdirSync(copy.path(runPath(runId)))) {
    copy.write(runPath(runId, name), saved(copy.read(runPath(runId, name)).replaceAll("\n", "\n\n")));
  }
  expect((await copy.cli(["verify", "mes agents é/agent.ts", runId])).stdout).toMatch(/^verified:/);
  expect(await copy.json(["resume", "mes agents é/agent.ts", runId])).toEqual(output);
});

test("each kind of drift fails, and is named", async () => {
  const { home, runId, output } = await recorded();
  const records = recordsIn(home, runId);
  const edit = (seq, change) => (copy) =>
    writeRecords(
      copy,
      runId,
      records.map((one) => (one.seq === seq ? { ...one, ...change } : one)),
    );
  const drifts = [
    [
      (copy) => copy.write("ask.ts", "export const ask = String;"),
      { kind: "source_changed", detail: expect.stringContaining("ask.ts") },
    ],
    [
      (copy) => copy.write(runPath(runId, "input.json"), '{"topic":"bats"}'),
      { kind: "changed_call", at_seq: 1, got: { function: "prompt" } },
    ],
    [
      edit(3, { result: "QUIET" }),
      { kind: "changed_call", at_seq: 3, expected: { result: "QUIET" }, got: { result: "THEY HOOT" } },
    ],
    [
      (copy) => writeRecords(copy, runId, records.slice(0, 1)),
      { kind: "extra_call", at_seq: 2, got: { function: "workspace" } },
    ],
    [
      (copy) => writeRecords(copy, runId, [...records, { ...records[3], seq: 6, parent_seq: undefined }]),
      { kind: "missing_call", at_seq: 6, expected: { function: "log" } },
    ],
    [(copy) => copy.write(runPath(runId, "output.json"), "1"), { kind: "output_changed", expected: 1, got: output }],
  ];
  for (const [drift, divergence] of drifts) {
    const copy = copyOf(home, runId, FILES);
    drift(copy);
    const report = await copy.cli(["resume", "agent.ts", runId, "--ci"]);
    expect([report.code, JSON.parse(report.stdout)]).toMatchObject([3, { status: "diverged", divergence }]);
    expect(existsSync(copy.path("out.md"))).toBe(false);
  }

  // The directory is what is verified, even beside the store that it came from.
  edit(2, { function: "memory" })(home);
  expectRefusal(await home.cli(["verify", "agent.ts", runId]), 1, /Replay divergence at seq 2/);
  rmSync(home.path(runPath(runId, "output.json")));
  expectRefusal(await home.cli(["verify", "agent.ts", runId]), 1, /no recorded output/);
  const unknown = await home.cli(["resume", "agent.ts", "nope", "--ci"]);
  expect([unknown.code, JSON.parse(unknown.stdout)]).toMatchObject([1, { status: "error", run_id: "nope" }]);
});

test("an exported fixture verifies from where it was put, and an unfinished run makes none", async () => {
  const home = project({
    "agent.ts": agent(`if (input.wait) await chidori.signal("go"); return chidori.step("roll", Math.random);`),
  });
  const [done, paused] = [await record(home), await record(home, ["-i", "wait=yes"])];
  expectRefusal(await home.cli(["export", paused.runId, "--fixture", "fixtures"]), 1, /completed/);
  expectRefusal(await home.cli(["verify", "agent.ts", paused.runId]), 1, /paused/);
  expect((await home.cli(["export", done.runId, "--fixture", "fixtures"])).code).toBe(0);
  rmSync(home.path(".chidori"), { recursive: true });
  expect((await home.cli(["verify", "agent.ts", done.runId, "--runs-dir", "fixtures"])).stdout).toMatch(/^verified:/);
});

test("records stripped of their replay strings still verify, through timers, tool files and sub-agents", async () => {
  const files = {
    "agent.ts": agent(`const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
      await sleep(5);
      const both = await Promise.all([chidori.prompt("a"), chidori.prompt("b")]);
      await sleep(5);
      await sleep(5);
      const doubled = await chidori.tool("double", { n: 2 });
      return [both, doubled, await chidori.callAgent("shout.ts", { reply: "x" })];`),
    "shout.ts": FILES["shout.ts"],
    "tools/double.ts": `export const tool = { name: "double", description: "", parameters: { type: "object" } };
      export const run = ({ n }) => n * 2;`,
  };
  const home = project(files, { CHIDORI_TEST_LLM_RESPONSE: "hi" });
  const { runId, output } = await record(home, ["--trusted"]);
  const records = recordsIn(home, runId);
  expect(records.map((one) => [one.function, one.result]).slice(2, 4)).toEqual([
    ["tool", 4],
    ["call_agent", "X"],
  ]);
  const copy = copyOf(home, runId, files);
  writeRecords(
    copy,
    runId,
    records.map(({ replay: _, ...one }) => one),
  );
  expect(await copy.json(["resume", "agent.ts", runId, "--ci"])).toMatchObject({ status: "match", output });
});
