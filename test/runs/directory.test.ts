import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { ChidoriError } from "../../src/errors.ts";
import { historyOf } from "../../src/records/history.ts";
import { holdingsOf, recordsOf, snapshotManifestOf } from "../../src/records/index.ts";
import { keepRunDirectories } from "../../src/rundir/keep.ts";
import { FILES } from "../../src/rundir/layout.ts";
import { parseRunFiles } from "../../src/rundir/read.ts";
import { filesOf } from "../../src/rundir/write.ts";
import { journals } from "../records/journals.ts";
import { project, REPO } from "../support/project.ts";

// Written by the first version of the format. It must stay readable.
const FIXTURE = join(REPO, "examples/recorded-test/runs/billing");
const files = Object.fromEntries(Object.values(FILES).map((name) => [name, readFileSync(join(FIXTURE, name), "utf8")]));
const { image } = parseRunFiles(files, "run");
const [root] = image.actors;

test("any journal comes back from a run directory entry for entry", async () => {
  const property = fc.property(journals, ({ entries }) => {
    const read = parseRunFiles(filesOf({ ...image, actors: [{ ...root, entries }] }), "run");
    expect(read.intact).toBe(true);
    expect(read.image.actors[0].entries).toEqual(entries);
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
});

test("a newer format, a missing file and a damaged line are each named", () => {
  const read = (change) => () => parseRunFiles({ ...files, ...change }, "run");
  expect(read({ "run.json": '{"version":2}' })).toThrow(/run has format 2.*upgrade/);
  expect(read({ "input.json": "[".repeat(1e4) + "]".repeat(1e4) })).toThrow("run/input.json is nested too deeply.");
  expect(read({ "journal.jsonl": undefined })).toThrow("run/journal.jsonl is missing.");
  expect(read({ "records.jsonl": `\n${files["records.jsonl"]}{"seq":` })).toThrow(
    "run/records.jsonl line 4 is not valid JSON.",
  );
  expect(read({ "code.jsonl": files["code.jsonl"].replace("finance", "fraud") })).toThrow(
    /code\.jsonl line \d does not match/,
  );
});

test("however a directory is damaged, it is refused with a clear error or can be shown", async () => {
  // Swapping whole JSON tokens gets past the JSON parser, which cutting bytes rarely does.
  const TOKEN = /"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?|true|false|null/g;
  const token = fc.constantFrom(
    "null",
    "-1",
    "0",
    "1e400",
    "9e15",
    '""',
    '"__proto__"',
    '"../x"',
    "[]",
    "{}",
    "true",
    '"rewind"',
  );
  const property = fc.property(
    fc.constantFrom(...Object.values(FILES)),
    fc.nat(),
    fc.option(token),
    (name, pick, swap) => {
      const text = files[name];
      const tokens = [...text.matchAll(TOKEN)];
      const { index, 0: old } = tokens[pick % tokens.length];
      const damaged =
        swap === null
          ? text.slice(0, pick % text.length)
          : text.slice(0, index) + swap + text.slice(index + old.length);
      try {
        const read = parseRunFiles({ ...files, [name]: damaged }, "run").image;
        for (const view of [recordsOf, snapshotManifestOf, holdingsOf, historyOf, filesOf]) view(read);
      } catch (error) {
        if (!(error instanceof ChidoriError)) throw error;
      }
    },
  );
  await fc.assert(property, { seed: 11, numRuns: 2000 });
});

test("a burst of commits is one write, and closing writes the last state", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const home = project();
  let hear = (_) => {};
  const control = {
    get: async () => root.record,
    export: vi.fn(async () => image),
    subscribe(_, listener) {
      hear = listener;
      return () => {};
    },
  };
  const directories = keepRunDirectories({ control }, { dir: home.dir, warn: expect.unreachable });
  const burst = () => {
    for (let count = 0; count < 1000; count++) hear({ type: "commit", actor: root.record });
  };
  burst();
  expect(control.export).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(20);
  burst();
  expect(control.export).toHaveBeenCalledTimes(1);
  await directories.close();
  expect(control.export).toHaveBeenCalledTimes(2);
  expect(home.read(`.chidori/runs/${root.record.id}/records.jsonl`)).toBe(files["records.jsonl"]);
});

test("a flood of runs is not queued without end, and closing does not wait for it", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => vi.useRealTimers());
  const control = { get: vi.fn(async () => void vi.advanceTimersByTime(400)), subscribe: () => () => {} };
  const warn = vi.fn();
  const directories = keepRunDirectories({ control }, { dir: project().dir, warn });
  for (let count = 0; count < 10_050; count++) directories.touch(`run-${count}`);
  await directories.close();
  expect(control.get).toHaveBeenCalledTimes(3);
  expect(warn.mock.calls.flat()).toEqual([expect.stringContaining("left out"), expect.stringMatching(/^9997 run/)]);
});
