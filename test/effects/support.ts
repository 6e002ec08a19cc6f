import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** For an agent's head: `await failure(promise)` is `<name>: <message>` of its rejection. */
export const FAILURE = `const failure = (promise) => promise.then((value) => ({ resolved: value }), (e) => e.name + ": " + e.message);`;

/** The bytes of every file under a directory, as one text to search. */
export const contentsOf = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join("\n");

export const recordsOf = (app, runId) =>
  app
    .read(`.chidori/runs/${runId}/records.jsonl`)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
