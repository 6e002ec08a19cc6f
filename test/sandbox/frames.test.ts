import * as fc from "fast-check";
import { expect, test } from "vitest";
import { encodeFrame, FrameReader, Kind } from "../../src/sandbox/frames.ts";
import { parseReport } from "../../src/sandbox/reports.ts";

const messages = fc.array(
  fc.record({
    kind: fc.constantFrom(...Object.values(Kind)),
    guest: fc.integer({ min: 0, max: 2 ** 48 - 1 }),
    text: fc.string({ unit: "grapheme" }),
  }),
  { minLength: 1 },
);
const cuts = fc.array(fc.nat(40));

function readInPieces(bytes, sizes) {
  const reader = new FrameReader();
  let offset = 0;
  return [...sizes, bytes.length].flatMap((size) => {
    offset += size;
    return reader.read(bytes.subarray(offset - size, offset));
  });
}

test("messages come out as they went in, wherever the stream is cut", async () => {
  const property = fc.property(messages, cuts, (sent, sizes) => {
    expect(readInPieces(encodeFrame(sent), sizes)).toEqual(sent);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a damaged stream gives the messages before the damage, or is refused as malformed", async () => {
  const property = fc.property(
    messages,
    messages,
    fc.nat(),
    fc.uint8Array(),
    cuts,
    (intact, rest, at, noise, sizes) => {
      const damaged = encodeFrame(rest);
      Buffer.from(noise).copy(damaged, at % damaged.length);
      let read = intact;
      try {
        read = readInPieces(Buffer.concat([encodeFrame(intact), damaged]), sizes);
      } catch (error) {
        expect(error.message).toBe("malformed executor frame");
      }
      expect(read.slice(0, intact.length)).toEqual(intact);
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 1000 });
});

test("an impossible length is refused before its bytes are awaited", () => {
  const header = encodeFrame([{ kind: Kind.report, guest: 1, text: "" }]).fill(255, 7);
  expect(() => new FrameReader().read(header)).toThrow("malformed");
});

test("a report with any one field of the wrong type is refused", async () => {
  const report = () => ({
    entries: [
      { is: "call", at: 1, seq: 1, parent: 1, fn: "step", args: 1, outcome: { error: "e" }, yields: true },
      { is: "return", at: 1, seq: 1, error: "e" },
      { is: "print", at: 1, level: "log", text: "t" },
    ],
    payloads: {},
    aborts: [1],
    wakeAt: 1,
    end: { is: "end", at: 1, error: "e", invalidInput: true },
    divergence: { kind: "missing_call", seq: 1, message: "m" },
  });
  expect(parseReport(JSON.stringify(report()))).toEqual(report());
  const pathsOf = (value) =>
    typeof value === "object"
      ? Object.keys(value).flatMap((key) => [[key], ...pathsOf(value[key]).map((path) => [key, ...path])])
      : [];
  for (const path of pathsOf(report()).filter((path) => path.at(-1) !== "args")) {
    for (const wrong of [null, -1, false, [null]]) {
      const changed = report();
      path.slice(0, -1).reduce((value, key) => value[key], changed)[path.at(-1)] = wrong;
      expect(parseReport(JSON.stringify(changed)), `${path} = ${wrong}`).toContain("malformed");
    }
  }
  await fc.assert(
    fc.property(fc.oneof(fc.string(), fc.json()), (text) => typeof parseReport(text) === "string"),
    { seed: 3 },
  );
});
