import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, REPO } from "../support/project.ts";
import { pages } from "./manual.ts";

/** Each page has a directory, where an untitled block is named for its line. */
const snippets = pages.flatMap(({ path, blocks }) =>
  blocks
    .filter(({ language, marks }) => language === "ts" && !marks.includes("fragment"))
    .map(({ title, line, text }) => ({
      file: join(path, title ?? `line-${line}.ts`),
      // The types are given below, since neither package is installed here.
      text: text.replace(/^\/\/\/ <reference types="(chidori|@chidori\/client)\/agent-env" \/>/, ""),
      isAgent: /^run\(/m.test(text),
    })),
);

function snippetProject() {
  const app = project(Object.fromEntries(snippets.map(({ file, text }) => [file, text])));
  app.linkPackages();
  return app;
}

test("every TypeScript snippet type-checks against the shipped types", () => {
  const app = snippetProject();
  const compilerOptions = {
    target: "esnext",
    module: "preserve",
    moduleDetection: "force",
    strict: true,
    types: ["node"],
    skipLibCheck: true,
    allowImportingTsExtensions: true,
    noEmit: true,
    paths: { "@chidori/client": [join(REPO, "sdk/typescript/src/index.ts")] },
  };
  // The one wrong file shows that the types were found, and are not `any`.
  app.write("wrong.ts", "await chidori.prompt(1);");
  const files = [join(REPO, "dist/agent-env.d.ts"), "wrong.ts", ...snippets.map(({ file }) => file)];
  app.write("tsconfig.json", JSON.stringify({ compilerOptions, files }));

  const tsc = join(REPO, "node_modules/.bin/tsc");
  const { stdout } = spawnSync(tsc, ["--pretty", "false"], { cwd: app.dir, encoding: "utf8" });
  // A part of an agent may use values that the rest of it would have declared.
  const isExcused = (error) =>
    /TS2304|TS2552|TS18004/.test(error) && snippets.some(({ file, isAgent }) => !isAgent && error.startsWith(file));
  const errors = stdout.split("\n").filter((line) => line.includes("error TS") && !isExcused(line));
  expect(errors).toEqual([expect.stringMatching(/^wrong\.ts/)]);
});

test.for(snippets.filter(({ isAgent }) => isAgent).map(({ file }) => file))(
  "%s passes `chidori check`",
  async (file) => {
    const { code, stderr } = await snippetProject().cli(["check", file]);
    expect(code, stderr).toBe(0);
  },
);
