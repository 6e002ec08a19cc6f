import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { expectRefusal, record, recordsIn, runIdOf, runPath } from "./support.ts";

const texts = (provider) => provider.requests.map(({ text }) => text);
const CHAIN = `const replies = [];
  for (const text of ["a", "b", "c"]) replies.push(await chidori.prompt(text));`;

test("a run killed at each of its calls in turn repeats only the call that was cut off", async () => {
  const provider = await anthropicServer(({ text, index }) => ({ text: text.toUpperCase(), hold: index % 2 === 0 }));
  const home = project({ "agent.ts": agent(`${CHAIN} return replies;`) }, provider.env);
  let running = home.start("chidori", ["run", "agent.ts"]);
  const runId = await runIdOf(running);
  for (const cutOff of [1, 3, 5]) {
    await expect.poll(() => provider.requests.length).toBe(cutOff);
    if (cutOff === 1) expectRefusal(await home.cli(["resume", runId]), 1, /another process|driv/i);
    await running.kill();
    if (cutOff === 5) rmSync(home.path("agent.ts"));
    running = home.start("chidori", ["resume", ...(cutOff === 5 ? [] : ["agent.ts"]), runId]);
  }
  const { code, stdout, stderr } = await running.done;
  expect([code, JSON.parse(stdout)]).toEqual([0, ["A", "B", "C"]]);
  expect(stderr).toContain("2 replayed, 1 live");
  expect(texts(provider)).toEqual(["a", "a", "b", "b", "c", "c"]);
  expect(recordsIn(home, runId).map(({ seq }) => seq)).toEqual([1, 2, 3]);
});

test("overlapping calls and races replay in the order in which they were seen", async () => {
  const provider = await anthropicServer(({ text }) => ({ text, hold: true }));
  const home = project(
    {
      "agent.ts": agent(`const order = [];
        const calls = ["a", "b", "c"].map((text) => chidori.prompt(text).then(async (reply) => {
          order.push([reply, Date.now(), Math.random()]);
          console.log("saw " + reply);
          return reply;
        }));
        const winner = await Promise.race(calls);
        await Promise.all(calls);
        console.log(JSON.stringify({ winner, order }));
        await chidori.input("Go on?");
        return { winner, order };`),
    },
    provider.env,
  );
  const running = home.start("chidori", ["run", "agent.ts"], { stdin: "open" });
  await expect.poll(() => provider.requests.length).toBe(3);
  for (const text of ["c", "a", "b"]) {
    provider.requests.find((request) => request.text === text).release();
    await expect.poll(() => running.stderr).toContain(`saw ${text}`);
  }
  await expect.poll(() => running.stderr).toContain("Go on?");
  const { runId, stderr } = await running.kill();
  const seen = JSON.parse(/^\{.*$/m.exec(stderr)[0]);
  expect([seen.winner, seen.order.map(([reply]) => reply)]).toEqual(["c", ["c", "a", "b"]]);
  expect(await home.json(["resume", runId], { stdin: "\n" })).toEqual(seen);
  expect((await home.cli(["verify", "agent.ts", runId])).stdout).toMatch(/^verified:/);
  expect(provider.requests).toHaveLength(3);
});

test("edited code is taken only when asked for, and only if the journal replays on it", async () => {
  const provider = await anthropicServer();
  const source = (tail, first = "a") => agent(`const reply = await chidori.prompt("${first}");\n${tail}`);
  const home = project({ "agent.ts": source("return reply.nope.deeper;") }, provider.env);
  const { code, runId } = await home.cli(["run", "agent.ts", "--model", "claude-haiku-4-5"]);
  expect(code).toBe(1);
  const fix = 'return [reply, await chidori.prompt("b")];';

  home.write("agent.ts", source(fix, "other"));
  expectRefusal(await home.cli(["resume", "agent.ts", runId]), 1, /agent\.ts.*--allow-source-change/);
  expectRefusal(
    await home.cli(["resume", "agent.ts", runId, "--allow-source-change"]),
    1,
    /Replay divergence at seq 1/,
  );
  home.write("agent.ts", source(fix));
  expect(await home.json(["resume", "agent.ts", runId, "--allow-source-change"])).toEqual(["echo: a", "echo: b"]);
  expect(provider.requests.map(({ text, body }) => [text, body.model])).toEqual([
    ["a", "claude-haiku-4-5"],
    ["b", "claude-haiku-4-5"],
  ]);

  const { run } = await home.json(["history", runId, "--json"]);
  expect(run).toMatchObject([
    { event: "run_start", parents: [], entry_path: "agent.ts", journal_frontier: 0 },
    { event: "resume_source_change", parents: [run[0].id], journal_frontier: 1 },
  ]);
  expect((await home.cli(["history", runId])).stdout).toMatch(
    /run_start.*seq 1\.\.1\n.*resume_source_change.*seq 2\.\.2/,
  );
  const diff = await home.cli(["history", runId, "--diff", run[1].id.slice(0, 8)]);
  expect(diff.stdout).toMatch(/^--- a\/agent\.ts\n\+\+\+ b\/agent\.ts\n@@/);
  expect(diff.stdout).toContain(`-return reply.nope.deeper;\n+${fix}`);
  expect((await home.cli(["history", runId, "--show", run[1].id, "--path", "agent.ts"])).stdout).toBe(source(fix));
});

test("--until-seq goes on as a new run and leaves the original as it was", async () => {
  const provider = await anthropicServer(({ text, index }) => `${text}${index}`);
  const home = project({ "agent.ts": agent(`${CHAIN} return replies;`) }, provider.env);
  const { runId } = await record(home);
  const before = home.read(runPath(runId, "records.jsonl"));
  const fork = await home.cli(["resume", "agent.ts", runId, "--until-seq", "1"]);
  expect(JSON.parse(fork.stdout)).toEqual(["a0", "b3", "c4"]);
  expect(fork.stderr).toContain("1 replayed, 2 live");
  expect(recordsIn(home, fork.runId)).toHaveLength(3);
  expect(home.read(runPath(runId, "records.jsonl"))).toBe(before);
  expect(await home.json(["resume", runId])).toEqual(["a0", "b1", "c2"]);
  expectRefusal(await home.cli(["resume", runId, "--retry-failed"]), 1, /fail/);
});

test("--retry-failed pays only for the call that failed", async () => {
  let broken = true;
  const provider = await anthropicServer(({ text }) =>
    broken && text === "b" ? { status: 400, message: "refused" } : text,
  );
  const home = project(
    {
      "agent.ts": agent(`const results = await Promise.allSettled(["a", "b", "c"].map((text) => chidori.prompt(text)));
        return results.map(({ value, reason }) => { if (reason) throw reason; return value; });`),
    },
    provider.env,
  );
  const { code, runId } = await home.cli(["run", "agent.ts"]);
  expect(code).toBe(1);
  broken = false;
  expect(await home.cli(["resume", runId])).toMatchObject({ code: 1, stderr: expect.stringContaining("refused") });
  const retried = await home.cli(["resume", runId, "--retry-failed"]);
  expect(JSON.parse(retried.stdout)).toEqual(["a", "b", "c"]);
  expect(retried.stderr).toContain("2 replayed, 1 live");
  expect(texts(provider).sort()).toEqual(["a", "b", "b", "c"]);
  expect((await home.cli(["trace", runId])).stdout.match(/\[abandoned\].*/g)).toEqual([
    expect.stringContaining("refused"),
  ]);
  expect((await home.cli(["verify", "agent.ts", runId])).stdout).toMatch(/^verified:/);
});

test("--retry-failed renders a template that has been mended", async () => {
  const home = project({ "agent.ts": agent('return chidori.template("t.j2", { n: 1 });'), "t.j2": "{{ typo }}" });
  const { runId } = await home.cli(["run", "agent.ts"]);
  home.write("t.j2", "{{ n }}");
  expect(await home.json(["resume", "agent.ts", runId, "--retry-failed"])).toBe("1");
});
