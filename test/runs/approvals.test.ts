import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { agent, project, REPO } from "../support/project.ts";
import { record } from "./support.ts";

const hasScript = /util-linux/.test(spawnSync("script", ["--version"], { encoding: "utf8" }).stdout ?? "");

const WRITE = `const write = (path) => chidori.workspace.write(path, "x").then(() => "written", (error) => error.message);`;

/** Runs a shell command line on a terminal of its own, in which `$CHIDORI` is the command. */
function onTerminal(home, line) {
  const env = { PATH: process.env.PATH, HOME: home.dir, NODE: process.execPath, CHIDORI: join(REPO, "bin/chidori.js") };
  const child = spawn("script", ["-qec", line, "/dev/null"], { cwd: home.dir, env });
  onTestFinished(() => void child.kill("SIGKILL"));
  let screen = "";
  child.stdout.on("data", (text) => (screen += text));
  return {
    done: once(child, "close"),
    async reply(question, answer) {
      await expect.poll(() => screen).toMatch(question);
      screen = "";
      child.stdin.write(`${answer}\n`);
    },
  };
}

test.for([
  ["piped", `echo piped | "$NODE" "$CHIDORI" run agent.ts > output.json`],
  ["typed", `"$NODE" "$CHIDORI" run agent.ts > output.json`],
])("approvals are asked on the terminal, with stdin %s", async ([stdin, line], { skip }) => {
  skip(!hasScript && !process.env.CI, "needs `script` from util-linux");
  const home = project({
    "agent.ts": agent(
      `const results = [await chidori.input("Name?")];
      for (const path of ["once", "once", "denied", "all", "unasked"]) results.push(await write(path));
      return results;`,
      WRITE,
    ),
  });
  const terminal = onTerminal(home, line);
  if (stdin === "typed") await terminal.reply(/Name\?/, "typed");
  await terminal.reply(/workspace:write.*"once".*deny: /s, "y");
  await terminal.reply(/workspace:write.*"denied".*deny: /s, "whatever");
  await terminal.reply(/workspace:write.*"all".*deny: /s, "a");
  expect(await terminal.done).toEqual([0, null]);
  const denial = expect.stringContaining("policy: `workspace:write` denied");
  expect(JSON.parse(home.read("output.json"))).toEqual([stdin, "written", "written", denial, "written", "written"]);
  expect(existsSync(home.path("denied"))).toBe(false);
});

test("with no terminal, an approval is rejected in the root, an actor and a branch alike, whatever stdin says", async () => {
  const home = project({
    "agent.ts": agent(
      `const actor = await chidori.actors.spawn("child.ts");
      const [branch] = await chidori.branch([{ source: "child.ts" }]);
      return [await write("root"), (await actor.join()).output, branch.output];`,
      WRITE,
    ),
    "child.ts": agent(`return write("child");`, WRITE),
  });
  const { output, runId } = await record(home, [], { stdin: "y\ny\ny\n" });
  expect(output).toEqual(
    Array(3).fill(expect.stringMatching(/`workspace:write` requires approval.*--trusted.*CHIDORI_POLICY/)),
  );
  expect(["root", "child"].some((path) => existsSync(home.path(path)))).toBe(false);
  expect((await home.cli(["trace", runId])).stdout).toMatch(/^Denied: 1 in main/m);
});

test("a run that failed for want of an approval can be retried as trusted", async () => {
  const home = project({ "agent.ts": agent(`return (await chidori.workspace.write("out.txt", "x")).path;`) });
  const { code, runId } = await home.cli(["run", "agent.ts"]);
  expect(code).toBe(1);
  expect(await home.json(["resume", runId, "--retry-failed", "--trusted"])).toBe("out.txt");
});
