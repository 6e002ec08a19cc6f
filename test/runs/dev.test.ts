import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { jsonLines } from "./support.ts";

test("dev replays on each edit, and pays only from the first call that differs", async () => {
  const provider = await anthropicServer(({ text, index }) => `${text}${index}`);
  const source = (join) =>
    agent(
      `return [await chidori.prompt("a"), await chidori.prompt(second)].join("${join}");`,
      'import { second } from "./second.ts";',
    );
  const home = project({ "agent.ts": source("+"), "second.ts": 'export const second = "b";' }, provider.env);
  const dev = home.start("chidori", ["dev", "agent.ts"]);
  const rounds = (count) => expect.poll(() => dev.stderr.match(/Watching/g)?.length).toBe(count);

  await rounds(1);
  home.write("agent.ts", source("-"));
  await rounds(2);
  home.write("second.ts", "export const second = ;");
  await expect.poll(() => dev.stderr).toMatch(/Error: .*second\.ts:1/);
  home.write("second.ts", 'export const second = "c";');
  await rounds(3);
  home.write("second.ts", 'export const second = "c"; // the same');
  await rounds(4);

  const { code, stdout } = await dev.kill("SIGINT");
  expect([code, jsonLines(stdout)]).toEqual([0, ["a0+b1", "a0-b1", "a0-c2"]]);
  expect(provider.requests).toHaveLength(3);
});
