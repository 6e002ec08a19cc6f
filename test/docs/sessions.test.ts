import { execFile } from "node:child_process";
import { chmodSync, existsSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { project, REPO } from "../support/project.ts";
import { filesOf, pages, stepsOf } from "./manual.ts";

const sessionOf = ({ blocks }) => blocks.filter(({ marks }) => marks.includes("run")).flatMap(stepsOf);

/** One shell runs them all, so that variables and `$!` carry over. Step n writes to the file `$LOGS/n`. */
const scriptOf = (steps) =>
  [
    "trap 'for pid in $(jobs -pr); do kill $pid; done; wait' EXIT",
    ...steps.flatMap(({ command }, n) => [
      `{ ${command}\n} </dev/null >"$LOGS/${n}" 2>&1 || exit 1`,
      /^chidorid\b.*&$/.test(command)
        ? `until grep -q "Listening on" "$LOGS/${n}"; do kill -0 $! || exit 1; sleep 0.05; done`
        : "",
    ]),
  ].join("\n");

/** Matches output that has these whole lines in order. `...`, `<name>` and a run id stand for any text. */
function patternOf(shown) {
  const linePattern = (line) =>
    line
      .split(/\.\.\.|<\w+>|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/)
      .map(RegExp.escape)
      .join(".*");
  return new RegExp(shown.map((line) => `^${linePattern(line)}$`).join("[^]*"), "m");
}

const runnable = pages.filter((page) => sessionOf(page).length > 0);

test("the first pages that a newcomer reads are runnable", () => {
  expect(runnable.map(({ path }) => path)).toEqual(expect.arrayContaining(["README.md", "docs/getting-started.md"]));
});

test.for(runnable)("the session in $path runs, and prints what the page shows", async (page, { signal }) => {
  const shell = project({
    chidori: '#!/bin/sh\nexec "$NODE" "$REPO/bin/chidori.js" "$@"\n',
    // The default port may be taken.
    chidorid: '#!/bin/sh\nexec "$NODE" "$REPO/bin/chidorid.js" --http 127.0.0.1:0 "$@"\n',
  });
  for (const name of ["chidori", "chidorid"]) chmodSync(shell.path(name), 0o755);
  const { dir } = project(filesOf(page));
  const env = {
    PATH: `${shell.dir}:${process.env.PATH}`,
    HOME: dir,
    LOGS: shell.dir,
    NODE: process.execPath,
    REPO,
    CHIDORI_TEST_LLM_RESPONSE: "A fixed reply.",
  };

  const steps = sessionOf(page);
  const session = promisify(execFile)("bash", ["-c", scriptOf(steps)], { cwd: dir, env, signal });
  const succeeded = await session.then(Boolean, () => false);
  const outputs = steps.map((_, n) => (existsSync(shell.path(`${n}`)) ? shell.read(`${n}`) : "(not reached)\n"));
  expect(succeeded, steps.map(({ command }, n) => `$ ${command}\n${outputs[n]}`).join("")).toBe(true);
  for (const [n, { command, shown }] of steps.entries()) expect(outputs[n], command).toMatch(patternOf(shown));
});
