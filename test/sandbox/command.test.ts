import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agent, project, REPO } from "../support/project.ts";

test("the manual's first agent runs as shown", async () => {
  const [, source] = /```ts\n(.*?)```/s.exec(readFileSync(join(REPO, "docs/agents.md"), "utf8"));
  const output = await project({ "agent.ts": source }).json(["run", "agent.ts", "--input", "words=one two three"]);
  expect(output).toEqual({ count: 3 });
});

test("chidori run keeps console output off stdout, and fails an endless loop at its deadline", async () => {
  const files = project({ "agent.ts": agent(`console.log("starting"); await new Promise(setImmediate); for (;;);`) });
  const { code, stdout, stderr } = await files.cli(["run", "agent.ts"], { env: { CHIDORI_JS_DEADLINE_MS: "700" } });
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr.match(/starting/g)).toHaveLength(1);
  expect(stderr).toContain("CHIDORI_JS_DEADLINE_MS");
});
