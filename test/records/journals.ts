// Arbitrary journals, as a guest and its host could have written them.
import * as fc from "fast-check";
import { applyRewinds } from "../../src/protocol/journal.ts";

const json = fc.jsonValue({ maxDepth: 2, stringUnit: "binary" }).map((value) => JSON.parse(JSON.stringify(value)));
const usage = fc.record(
  {
    model: fc.constant("m"),
    inputTokens: fc.nat(),
    outputTokens: fc.nat(),
    cacheReadTokens: fc.nat(),
    costUsd: fc.nat(),
  },
  { requiredKeys: ["model", "inputTokens", "outputTokens"], noNullPrototype: true },
);
const move = fc.record({
  does: fc.constantFrom(..."call call settle settle settle local yield enclose return tick print rewind".split(" ")),
  pick: fc.nat(),
  waitMs: fc.nat(50),
  args: json,
  outcome: fc.oneof(
    json.map((value) => ({ value })),
    fc.string().map((error) => ({ error })),
    fc.constant({}),
  ),
  usage: fc.option(usage, { nil: undefined }),
});

export const journals = fc.tuple(json, fc.array(move, { maxLength: 40, size: "max" })).map(([input, moves]) => {
  let at = 1_800_000_000_000;
  const entries = [{ is: "begin", at, seed: "ab".repeat(16), input, generation: 0 }];
  for (const { does, pick, waitMs, args, outcome, usage } of moves) {
    const { standing } = applyRewinds(entries);
    const calls = standing.filter(({ is }) => is === "call");
    const find = (is, seq) => standing.find((entry) => entry.is === is && entry.seq === seq);
    const oneOf = (list) => list[pick % list.length];
    const unsettled = oneOf(calls.filter(({ seq, outcome, yields }) => (!outcome || yields) && !find("settle", seq)));
    const started = (seq) => find("settle", seq) && find("settle", seq).error === undefined;
    const body = oneOf(calls.filter(({ seq, encloses }) => encloses && started(seq) && !find("return", seq)));
    const seq = [...Array(calls.length + 2).keys()].find((free) => free > 0 && !find("call", free));
    const call = { is: "call", at, seq, ...(body && pick % 2 && { parent: body.seq }), args };

    if (does === "call") entries.push({ ...call, fn: "prompt" });
    if (does === "local") entries.push({ ...call, fn: "step", outcome });
    if (does === "yield") entries.push({ ...call, fn: "step", outcome, yields: true });
    if (does === "enclose") entries.push({ ...call, fn: "call_agent", encloses: true });
    if (does === "return" && body) entries.push({ is: "return", at, seq: body.seq, ...outcome });
    if (does === "print") entries.push({ is: "print", at, level: "log", text: "hello" });
    if (does === "rewind") {
      const kept = standing.slice(0, standing.length - (pick % Math.min(6, standing.length)));
      const cutOff = ({ is, fn, seq }) => is === "call" && fn === "prompt" && !kept.includes(find("settle", seq));
      entries.push({
        is: "rewind",
        at,
        keep: kept.length,
        redo: pick % 2 ? kept.filter(cutOff).map(({ seq }) => seq) : [],
      });
    }
    if (does === "tick" || does === "settle") at += waitMs;
    if (does === "tick") entries.push({ is: "tick", at });
    if (does === "settle" && unsettled) {
      const result = unsettled.yields ? {} : { ...outcome, ...(usage && { usage, transient: true }) };
      entries.push({ is: "settle", at, seq: unsettled.seq, ...result });
    }
  }
  return { input, entries };
});
