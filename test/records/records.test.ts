import * as fc from "fast-check";
import { expect, test } from "vitest";
import { applyRewinds } from "../../src/protocol/journal.ts";
import { journalOf, Recorder, RunRecorder, recordsOf } from "../../src/records/index.ts";
import { journals } from "./journals.ts";

const RUNS = { seed: 7, numRuns: 300 };
const root = { id: "r", root: "r", ordinal: 0 };
const records = (entries) => recordsOf({ actors: [{ record: root, entries, mail: [] }], objects: {} });
const throughClient = (value) => JSON.parse(JSON.stringify(value));
const visible = ({ replay: _, ...record }) => record;

/** What replay needs of a journal: all but console output, and calls that the program will simply make again. */
function essence(entries) {
  const { standing } = applyRewinds(entries);
  const settled = new Set(standing.filter(({ is }) => is === "settle").map(({ seq }) => seq));
  const unfinished = (entry) => entry.is === "call" && !entry.outcome && !entry.encloses && !settled.has(entry.seq);
  return standing.filter((entry) => entry.is !== "print" && !unfinished(entry));
}

test("input and records rebuild the journal after a round trip through JSON, in any order", async () => {
  const property = fc.property(journals, ({ input, entries }) => {
    fc.pre(records(entries).length > 0);
    expect(journalOf(input, throughClient(records(entries)).reverse())).toEqual(essence(entries));
  });
  await fc.assert(property, RUNS);
});

test("records streamed entry by entry are the run's records, and rebuild all up to the last of them", async () => {
  const property = fc.property(journals, ({ input, entries: all }) => {
    const entries = applyRewinds(all).standing;
    const recorder = new Recorder();
    const batches = entries.map((entry) => recorder.add([entry]));
    const streamed = batches.flat();
    expect(streamed.toSorted((a, b) => a.seq - b.seq).map(visible)).toEqual(records(entries).map(visible));
    const last = batches.findLastIndex((batch) => batch.length > 0);
    if (last >= 0) expect(journalOf(input, throughClient(streamed))).toEqual(essence(entries.slice(0, last + 1)));
  });
  await fc.assert(property, RUNS);
});

test("records without replay strings settle in seq order with the same outcomes", async () => {
  const property = fc.property(journals, ({ input, entries }) => {
    const bare = records(entries).map(visible);
    const journal = journalOf(input, throughClient(bare));
    const settled = journal.filter(({ is }) => is === "settle").map(({ seq }) => seq);
    expect(settled).toEqual(bare.filter((record) => record.function !== "step").map(({ seq }) => seq));
    const outcomes = (list) =>
      list
        .filter((record) => record.function !== "call_agent")
        .map(({ seq, args, result, error }) => [seq, args, result, error]);
    expect(outcomes(records(journal))).toEqual(outcomes(bare));
    expect(journal.map(({ at }) => at)).toEqual(journal.map(({ at }) => at).sort());
  });
  await fc.assert(property, RUNS);
});

test("a descendant's records have their own numbers, an owner, and the spawn as their parent", () => {
  const begin = { is: "begin", at: 0, seed: "0".repeat(32), input: {}, generation: 0 };
  const log = { is: "call", at: 0, seq: 1, fn: "log", args: { message: "hi" }, outcome: { value: null } };
  const child = { id: "r/actor-1", root: "r", parent: "r", ordinal: 1, spawnSeq: 4 };
  const grandchild = { id: "r/actor-2", root: "r", parent: child.id, ordinal: 2, spawnSeq: 1 };
  const run = new RunRecorder();
  const commit = (actor) => run.add({ actor, position: 0, entries: [begin, log] });
  const all = [root, child, grandchild].flatMap(commit);
  expect(all.map(({ seq, parent_seq, owner }) => [seq, parent_seq, owner])).toEqual([
    [1, undefined, undefined],
    [1_000_000_001, 4, "actor-1"],
    [2_000_000_001, 1_000_000_001, "actor-2"],
  ]);
  expect(run.add({ actor: child, position: 1, entries: [log] })).toEqual([]);
  expect(journalOf({}, all)).toEqual([begin, log]);
});

test("a record that is not valid is refused by number", () => {
  const good = { seq: 1, function: "log", args: {}, result: null };
  expect(() => journalOf({}, [good, { ...good, seq: "2" }])).toThrow('Call record 2 has no valid "seq".');
  expect(() => journalOf({}, [good, good])).toThrow("Two call records have seq 1.");
  expect(() => journalOf({}, [{ ...good, replay: "1.AAAA" }])).toThrow(/"replay" string that is damaged/);
  expect(() => journalOf({}, [null])).toThrow("Call record 1 is not a JSON object.");
});
