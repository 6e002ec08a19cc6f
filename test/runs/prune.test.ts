import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { copyOf, record, runPath } from "./support.ts";

test("gc removes a run's directory, unless it is tracked, added to or came from elsewhere", async () => {
  const files = {
    "agent.ts": agent(
      'await chidori.memory.set("k", 1, { namespace: "n" }); return chidori.memory.list({}, { namespace: "n" });',
    ),
  };
  const origin = project(files);
  const { runId: copied, output } = await record(origin);
  expect(output).toEqual([{ key: "k", value: 1 }]);
  const home = copyOf(origin, copied, files);
  await home.json(["resume", copied]);
  const [, tracked, annotated] = await Promise.all([1, 2, 3].map(async () => (await record(home)).runId));
  home.write(runPath(annotated, "notes.md"), "Keep this one.");
  execFileSync("git", ["init", "--quiet"], { cwd: home.dir });
  execFileSync("git", ["add", runPath(tracked)], { cwd: home.dir });

  await home.daemon();
  expect(await home.json(["gc", "--older-than", "0", "--json"])).toEqual({ removed: 4 });
  expect(readdirSync(home.path(".chidori/runs")).sort()).toEqual([copied, tracked, annotated].sort());
});
