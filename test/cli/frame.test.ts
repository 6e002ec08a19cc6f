import { expect, test } from "vitest";
import { VERSION } from "../../src/version.ts";
import { expectRefusal } from "../daemon/agents.ts";
import { agent, project } from "../support/project.ts";

const commandsIn = (help) =>
  [...help.matchAll(/^ {2}(?!help |chidori )([a-z][\w-]*)(?: [[<]| {2})/gm)].map(([, name]) => name);

test("every command has help with an example of itself, and no colour off a terminal", async () => {
  const p = project();
  const seen = [];
  for (const queue = [[]]; queue.length > 0; ) {
    const path = queue.shift();
    const { code, stdout } = await p.cli([...path, "--help"]);
    expect(code).toBe(0);
    expect(stdout.split(/^Examples?:$/m)[1], path.join(" ")).toContain(["chidori", ...path].join(" "));
    expect(stdout).not.toContain("\x1b");
    seen.push(path.join(" "));
    queue.push(...commandsIn(stdout).map((name) => [...path, name]));
  }
  expect(seen).toEqual(expect.arrayContaining(["run", "agents send", "dead-letters drop", "gc"]));
});

test("bad usage exits 2 with one line, and a typo gets a suggestion", async () => {
  const p = project();
  expectRefusal(await p.cli(["agnets"]), /Did you mean agents\?/, 2);
  expectRefusal(await p.cli(["agents", "list", "--jsno"]), /Did you mean --json\?/, 2);
  expectRefusal(await p.cli(["agents", "send", "a"]), /missing required argument 'signal'/, 2);
  expectRefusal(await p.cli(["gc", "--older-than", "soon"]), /such as 90s/, 2);
  expectRefusal(await p.start("chidorid", ["--trusted", "--untrusted"]).done, /cannot be used with/, 2);
  expect(await p.cli(["-V"])).toMatchObject({ code: 0, stdout: `${VERSION}\n` });
});

test("a large result reaches a pipe whole, and a reader that leaves is no error", async () => {
  const p = project({ "big.ts": agent(`return "x".repeat(3e6);`) });
  expect(await p.json(["run", "big.ts"])).toHaveLength(3e6);

  const cut = p.start("chidori", ["run", "big.ts"]);
  cut.child.stdout.destroy();
  const { code, stderr } = await cut.done;
  expect(stderr).not.toMatch(/EPIPE|Error/);
  expect(code).toBe(0);
});
