import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import { project } from "../support/project.ts";

/**
 * Evaluates each expression in an agent and in Node itself, and expects the same values. One that starts with `!`
 * must throw in Node, and the errors are compared by code or name.
 */
export async function expectLikeNode(imports, expressions) {
  const cases = expressions.map((text) => `[${JSON.stringify(text)}, async () => (${text.replace(/^!/, "")})]`);
  const evaluate = `${imports}
    const results = {};
    for (const [text, compute] of [${cases.join(",\n")}]) {
      results[text] = await compute().then(
        (value) => ({ value }),
        (error) => ({ error: text[0] === "!" ? (error instanceof TypeError || typeof error.code !== "string" ? error.name : error.code) : error.stack }),
      );
    }`;
  const p = project({
    "agent.ts": `${evaluate}\nrun(() => ({ results, sharesBuiltins: Object.isFrozen(Array.prototype) }));`,
    "node/main.mjs": `${evaluate}\nconsole.log(JSON.stringify(results));`,
    "node/cwd/.keep": "",
  });
  const expected = JSON.parse(
    execFileSync(process.execPath, ["--no-warnings", "../main.mjs"], { cwd: p.path("node/cwd"), encoding: "utf8" }),
  );
  for (const text of expressions)
    expect("error" in expected[text], `${text} ${expected[text].error}`).toBe(text[0] === "!");
  expect(await p.json(["run", "agent.ts"])).toEqual({ results: expected, sharesBuiltins: true });
}
