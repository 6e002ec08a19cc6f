import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { chatServer } from "../support/providers.ts";
import { expectRefusal, record } from "./support.ts";

const PRICING = JSON.stringify({ priced: { input_per_mtok: 1000, output_per_mtok: 2000 } });

test("trace shows actors as a named tree with the cost of each, and an unpriced model as unknown", async () => {
  const provider = await chatServer();
  const home = project(
    {
      "agent.ts": agent(`const lead = await chidori.actors.spawn("lead.ts", {}, { name: "lead" });
        await chidori.receive("report");
        return (await lead.join()).status;`),
      "lead.ts": agent(`await chidori.prompt("plan", { model: "priced-1" });
        await (await chidori.actors.spawn("helper.ts", {}, { name: "helper" })).join();
        await chidori.actors.send("parent", "report", { pages: 3 });`),
      "helper.ts": agent(`await chidori.prompt("dig\\u001b[2J", { model: "home-made" });`),
    },
    { ...provider.env, CHIDORI_PRICING: PRICING },
  );
  const { runId } = await record(home);
  const { stdout } = await home.cli(["trace", runId]);
  expect(stdout).toMatch(new RegExp(`^Run: ${runId}\nCalls: 8\n`));
  expect(stdout).toMatch(/^main +#2 +\d+ms +receive .*report from agent:actor-1: \{"pages":3\}$/m);
  expect(stdout).toMatch(/^lead \(actor-1\) +#1000000001 +\d+ms +prompt .*\[10 in \/ 5 out\]$/m);
  expect(stdout).toMatch(/^ {2}main .*\n {4}lead \(actor-1\) .*\$0\.0200\n {6}helper \(actor-2\) .* unknown$/m);
  expect(stdout).toMatch(/^Tokens: 20 in \/ 10 out\nEst cost: \$0\.0200 \+ unknown.*\nDuration: \d+ ms$/m);
  expect(stdout).not.toContain("\u001b");

  await record(home);
  const stats = (await home.cli(["stats"])).stdout;
  expect(stats).toMatch(/^Runs: 2\nPrompt calls: 4\nTool calls: 0\nTokens: 40 in \/ 20 out\n/);
  expect(stats).toMatch(/home-made +2 calls .* unknown\n +priced-1 +2 calls .* \$0\.0400\n$/);
  expect(await home.cli(["branches", runId])).toMatchObject({ code: 0, stdout: "" });
});

test("a branch reads stdin at a terminal, and can be rerun on edited code without changing its parent", async () => {
  const home = project({
    "agent.ts": agent(`return chidori.branch([{ source: "ask.ts", label: "ask", input: { n: 2 } }]);`),
    "ask.ts": agent(`return input.n + (await chidori.input("Unit?"));`),
  });
  const { runId, output } = await record(home, [], { stdin: "kg\n" });
  const branchId = `${runId}-op1-branch-0`;
  expect(output).toEqual([{ label: "ask", branchId, status: "completed", output: "2kg" }]);
  expectRefusal(await home.cli(["branch-resume", runId, branchId, "-v", "g"]), 1, /not paused/);
  expectRefusal(await home.cli(["branch-rerun", runId, "other"]), 1, /no branch other/);

  home.write("ask.ts", agent(`return (await chidori.input("Which unit?")) + input.n;`));
  const paused = { label: "ask", branchId, status: "paused", pendingPrompt: "Which unit?" };
  expect(await home.json(["branch-rerun", runId, branchId])).toEqual(paused);
  expect(await home.json(["branches", runId])).toEqual([
    { ...paused, branchSeq: 1, branchIndex: 0, source: "ask.ts", updatedAt: expect.any(String) },
  ]);
  expect(await home.json(["branch-resume", runId, branchId, "-v", "$"])).toEqual({
    label: "ask",
    branchId,
    status: "completed",
    output: "$2",
  });
  expect(await home.json(["resume", runId])).toEqual(output);
  const { run, branches } = await home.json(["history", runId, "--json"]);
  expect(branches).toMatchObject([
    {
      branchId,
      commits: [{ event: "branch_fork", parents: [run[0].id] }, { event: "branch_rerun" }, { event: "branch_resume" }],
    },
  ]);
});

test("rollback runs compensations newest first, past a failure, and once", async () => {
  const home = project({
    "agent.ts":
      agent(`for (const name of ["flight", "hotel", "car"]) await chidori.compensation.register(name, "undo.ts", { name });
      if (!input.ok) throw new Error("no seats");`),
    "undo.ts": agent(`const log = await chidori.workspace.read("undone.txt");
      await chidori.workspace.write("undone.txt", log + input.name + " ");
      if (input.name === "hotel") throw new Error("no refund");`),
    "undone.txt": "",
  });
  const { runId } = await home.cli(["run", "agent.ts"]);
  const completed = await record(home, ["-i", "ok=yes"]);
  expectRefusal(await home.cli(["rollback", completed.runId]), 1, /complet/);

  home.write("undo.ts", "an edit that does not even compile");
  const { code, stdout, stderr } = await home.cli(["rollback", runId, "--trusted"]);
  expect([code, stdout, home.read("undone.txt")]).toEqual([1, "", "car hotel flight "]);
  expect(stderr).toMatch(/hotel.*no refund/);
  expectRefusal(await home.cli(["rollback", runId, "--trusted"]), 1, /already/);
  expect(await home.json(["holdings", runId])).toMatchObject({
    status_hint: "failed",
    compensations: { registered: 3, rolled_back: true },
  });
});

test("a run that the daemon drives can be traced and exported from the store", async () => {
  const home = project({
    "agent.ts": agent(`await chidori.log("hello"); return (await chidori.signal("go")).payload;`),
  });
  await home.daemon();
  const { runId } = await home.json(["agents", "spawn", "agent.ts", "--name", "desk", "--json"]);
  await expect.poll(async () => (await home.cli(["trace", runId])).stdout).toMatch(/#2 .*signal +\[pending\]/);
  await home.cli(["agents", "send", "desk", "go", "1"]);
  await home.cli(["agents", "join", "desk"]);
  expect((await home.cli(["verify", "agent.ts", runId])).stdout).toMatch(/^verified:/);
  await home.cli(["export", runId, "--fixture", "fixtures"]);
  expect((await home.cli(["verify", "agent.ts", runId, "--runs-dir", "fixtures"])).stdout).toMatch(/^verified:/);
});

test("stats counts tool calls, in the store and in a run directory alone", async () => {
  const home = project({
    "agent.ts": agent(`for (const n of [1, 2, 3]) await chidori.tool("double", { n });`),
    "tools/double.ts": `export const tool = { name: "double", description: "", parameters: {} };
      export const run = ({ n }) => n * 2;`,
  });
  await home.json(["run", "agent.ts", "--trusted"]);
  expect((await home.cli(["stats"])).stdout).toMatch(/^Runs: 1\nPrompt calls: 0\nTool calls: 3\n/);
  rmSync(home.path(".chidori/store"), { recursive: true });
  expect((await home.cli(["stats", "-d", "."])).stdout).toMatch(/^Runs: 1\nPrompt calls: 0\nTool calls: 3\n/);
});
