import { cpSync, readdirSync } from "node:fs";
import { expect } from "vitest";
import { project } from "../support/project.ts";

export const runPath = (runId, file = "") => `.chidori/runs/${runId}/${file}`;

export const jsonLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export const recordsIn = (home, runId) => jsonLines(home.read(runPath(runId, "records.jsonl")));

export const writeRecords = (home, runId, records) =>
  home.write(runPath(runId, "records.jsonl"), records.map((record) => `${JSON.stringify(record)}\n`).join(""));

/** Runs an agent that is expected to exit 0. */
export async function record(home, args = [], options?) {
  const result = await home.cli(["run", "agent.ts", ...args], options);
  expect(result.code, result.stderr).toBe(0);
  return { ...result, output: result.stdout && JSON.parse(result.stdout) };
}

/** A new project with `files` and the run's directory, but no store. */
export function copyOf(home, runId, files = {}, env = {}) {
  const copy = project(files, env);
  cpSync(home.path(runPath(runId)), copy.path(runPath(runId)), { recursive: true });
  return copy;
}

export const listing = (home) => readdirSync(home.dir, { recursive: true }).sort();

/** Waits until a started `chidori run` has named its run. */
export async function runIdOf(started) {
  await expect.poll(() => started.stderr).toMatch(/Run id: \S+\n/);
  return /Run id: (\S+)/.exec(started.stderr)[1];
}

export function expectRefusal({ code, stdout, stderr }, expectedCode, pattern) {
  expect({ code, stdout }, stderr).toEqual({ code: expectedCode, stdout: "" });
  expect(stderr).toMatch(/^Error: .*\n$/);
  expect(stderr).toMatch(pattern);
}
