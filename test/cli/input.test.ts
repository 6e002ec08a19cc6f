import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readInput, readPayload } from "../../cli/support/input.ts";
import { durationMs } from "../../cli/support/options.ts";
import { oneLine } from "../../cli/support/output.ts";
import { ChidoriError } from "../../src/errors.ts";
import { project } from "../support/project.ts";

const seeded = { seed: 7, numRuns: 500 };

test("items merge shallowly, and a later one wins", async () => {
  const p = project({ "été 1.json": '\uFEFF{"a":{"x":1},\r\n"b":2}\r\n', "note.txt": "  two\nlines\n" });
  const items = [
    `@${p.path("été 1.json")}`,
    '{"a":{"y":2}}',
    "n=3",
    "a.b=c=d",
    "empty=",
    `note=@${p.path("note.txt")}`,
  ];
  expect(await readInput(items)).toEqual({
    a: { y: 2 },
    b: 2,
    n: "3",
    "a.b": "c=d",
    empty: "",
    note: "  two\nlines\n",
  });
  expect(await readInput()).toEqual({});
});

test("a key called __proto__ is an ordinary key", async () => {
  expect(JSON.stringify(await readInput(["__proto__=x"]))).toBe('{"__proto__":"x"}');
  expect(JSON.stringify(await readInput(['{"__proto__":{"a":1}}', "b=1"]))).toBe('{"__proto__":{"a":1},"b":"1"}');
});

test("each bad item is refused with its cause", async () => {
  const p = project({ "list.json": "[1]", "bad.json": "{" });
  const cases = [
    ["word", /not understood/],
    ["=value", /not understood/],
    ["[1]", /not understood/],
    ["{a:1}", /not valid JSON/],
    [`@${p.path("list.json")}`, /JSON object/],
    [`@${p.path("bad.json")}`, /bad\.json is not valid JSON/],
    [`k=@${p.path("absent")}`, /absent: there is no such file/],
    [`k=@${p.dir}`, /Cannot read/],
  ];
  for (const [item, cause] of cases) await expect(readInput([item]), item).rejects.toThrow(cause);
});

test("any item gives an object or a refusal of one line", async () => {
  const piece = fc.oneof(
    fc.constantFrom("{", "}", "=", '"', ":", "\n", "\0"),
    fc.string({ unit: "binary" }),
    fc.json(),
  );
  // An `@` would name a file outside the test.
  const item = fc.array(piece, { maxLength: 5 }).map((pieces) => pieces.join("").replaceAll("@", ""));
  const property = fc.asyncProperty(fc.array(item, { maxLength: 3 }), async (items) => {
    const outcome = await readInput(items).catch((error) => error);
    if (outcome instanceof ChidoriError) expect(outcome.message).not.toContain("\n");
    else expect(Object.getPrototypeOf(outcome)).toBe(Object.prototype);
  });
  await fc.assert(property, seeded);
});

test("any value after key= arrives unchanged", async () => {
  const value = fc.string({ unit: "binary" }).filter((text) => !text.startsWith("@"));
  const property = fc.asyncProperty(value, async (text) => {
    expect(await readInput([`k=${text}`])).toEqual({ k: text });
  });
  await fc.assert(property, seeded);
});

test("a payload is JSON, a file, or else a string", async () => {
  const p = project({ "a.json": '\uFEFF{"a":1}\r\n', "a.txt": "plain\n" });
  const payloads = [undefined, "3", '"3"', "hello", `@${p.path("a.json")}`, `@${p.path("a.txt")}`];
  expect(await Promise.all(payloads.map(readPayload))).toEqual([null, 3, "3", "hello", { a: 1 }, "plain\n"]);
});

test("a duration needs its unit", () => {
  expect(["0", "250ms", "90s", "1.5m", "1d12h", "2w"].map(durationMs)).toEqual([0, 250, 9e4, 9e4, 1296e5, 12096e5]);
  for (const text of ["", "7", "-1s", "1y", "s", "1s ", "x1s"]) expect(() => durationMs(text), text).toThrow(/90s/);
});

test("text from an agent cannot drive the terminal", () => {
  expect(oneLine("a\x1b[2Jb\r\nc\x9b1m")).toBe("a [2Jb c 1m");
});
