import { describe, expect, test } from "vitest";
import { backoffMs } from "../../supervisor/backoff.ts";
import { DEFAULT_FLAGS } from "../../supervisor/spec.ts";
import { simulatedTree } from "./simulated-tree.ts";

const GROUP_RESTARTS = {
  one_for_one: [[], ["start b"]],
  rest_for_one: [
    ["stop d", "stop c"],
    ["start b", "start c", "start d"],
  ],
  one_for_all: [
    ["stop d", "stop c", "stop a"],
    ["start a", "start b", "start c", "start d"],
  ],
};
const RESTARTED_AFTER = { permanent: ["normal", "shutdown", "crash"], transient: ["crash"], temporary: [] };

describe.each(Object.entries(GROUP_RESTARTS))("%s", (strategy, [stops, starts]) => {
  describe.each(Object.entries(RESTARTED_AFTER))("a %s child", (lifetime, restartedAfter) => {
    test.each(["normal", "shutdown", "crash", "terminated"])("whose exit is %s", (reason) => {
      const tree = simulatedTree({ strategy, backoffMs: 100, children: ["a", { id: "b", lifetime }, "c", "d"] });
      const isRestarted = restartedAfter.includes(reason);
      expect(tree.boot).toEqual(["start a", "start b", "start c", "start d"]);
      expect(tree.exit("b", reason)).toEqual(isRestarted ? stops : []);
      expect(tree.advance(99)).toEqual([]);
      expect(tree.advance(1)).toEqual(isRestarted ? starts : []);
      expect(tree.status("b")).toBe(isRestarted ? "up" : "down");
      expect(tree.state().context.recentMs).toHaveLength(isRestarted ? 1 : 0);
    });
  });
});

test("a child starts only when the one before it is up, and stops only when the one after it is down", () => {
  const tree = simulatedTree({ children: ["a", "b"] }, { manual: true });
  expect([tree.status("a"), tree.status("b")]).toEqual(["starting", "held"]);
  tree.settle();
  tree.send("top", { type: "shutdown" });
  expect([tree.status("a"), tree.status("b")]).toEqual(["doomed", "stopping"]);
  expect(tree.settle()).toEqual(["stop b", "stop a"]);
});

test("a group restart drops temporary siblings and runs finished transient ones again", () => {
  const children = ["a", { id: "b", lifetime: "temporary" }, { id: "c", lifetime: "transient" }];
  const tree = simulatedTree({ strategy: "one_for_all", children });
  tree.exit("c", "normal");
  expect(tree.exit("a")).toEqual(["stop b", "start a", "start c"]);
});

test("a sibling that crashes while its group is stopping costs no second restart", () => {
  const tree = simulatedTree({ strategy: "one_for_all", intensity: 1, children: ["a", "b", "c"] }, { manual: true });
  tree.settle();
  tree.exit("a");
  tree.exit("b");
  expect(tree.settle()).toEqual(["stop c", "start a", "start b", "start c"]);
});

test.each([
  [5_000, ["stop b", "top gave up"]],
  [5_001, ["start a"]],
])("with one restart allowed in 5 s, a second crash after %i ms gives %j", (gapMs, expected) => {
  const tree = simulatedTree({ intensity: 1, periodMs: 5_000, children: ["a", "b"] });
  tree.exit("a");
  tree.advance(gapMs);
  expect(tree.exit("a")).toEqual(expected);
});

test("backoff doubles to its cap, delays no other child, and is forgotten after a quiet period", () => {
  const tree = simulatedTree({ intensity: 99, backoffMs: 1_000, maxBackoffMs: 5_000, children: ["a", "b"] });
  const crashAndWait = () => {
    tree.exit("a");
    const waitMs = tree.dueInMs();
    expect(tree.advance(waitMs)).toEqual(["start a"]);
    return waitMs;
  };
  expect(Array.from({ length: 5 }, crashAndWait)).toEqual([1_000, 2_000, 4_000, 5_000, 5_000]);
  tree.exit("a");
  tree.exit("b");
  expect(tree.advance(1_000)).toEqual(["start b"]);
  tree.advance(4_000);
  tree.advance(60_001);
  expect(crashAndWait()).toBe(1_000);
});

test("jitter adds up to a quarter, within the cap", () => {
  expect([0, 0.5, 0.9999].map((random) => backoffMs(DEFAULT_FLAGS, 2, random))).toEqual([2_000, 2_250, 2_500]);
  expect(backoffMs(DEFAULT_FLAGS, 5_000, 0.9)).toBe(30_000);
  expect(backoffMs({ backoffMs: 0, maxBackoffMs: 1 }, 5_000, 0.9)).toBe(0);
});

test("the default limits outlast a dependency that is down for 10 s", () => {
  const tree = simulatedTree({ ...DEFAULT_FLAGS, children: ["a"] });
  for (let downMs = 0; downMs < 10_000; ) {
    tree.exit("a");
    downMs += tree.dueInMs();
    tree.advance(tree.dueInMs());
  }
  expect(tree.status("a")).toBe("up");
});

describe("nested supervisors", () => {
  const nested = (lifetime, intensity) =>
    simulatedTree({
      strategy: "rest_for_one",
      intensity,
      children: ["a", { id: "inner", lifetime, intensity: 0, children: ["b", "c"] }, "d"],
    });

  test("start depth first and stop in reverse", () => {
    const tree = nested("permanent", 1);
    expect(tree.boot).toEqual(["start a", "start inner", "start b", "start c", "start d"]);
    expect(tree.send("top", { type: "shutdown" })).toEqual(["stop d", "stop inner", "stop c", "stop b", "stop a"]);
  });

  test("escalate level by level, and the top stays down until it is started", () => {
    const tree = nested("permanent", 1);
    expect(tree.exit("b")).toEqual([
      "stop c",
      "inner gave up",
      "stop d",
      "start inner",
      "start b",
      "start c",
      "start d",
    ]);
    expect(tree.exit("c")).toEqual(["stop b", "inner gave up", "stop d", "stop a", "top gave up"]);
    expect(["a", "b", "c", "d"].map(tree.status)).toEqual(["down", "down", "down", "down"]);
    expect(tree.advance(1e9)).toEqual([]);
    expect(tree.send("top", { type: "start" })).toEqual(tree.boot);
  });

  test("that are transient stay down once they give up", () => {
    const tree = nested("transient", 1);
    tree.exit("b");
    expect(tree.running()).toEqual(["a", "d"]);
  });
});

test("a child added at run time comes last, and outlives new specs and a restart of its supervisor", () => {
  const tree = simulatedTree({ strategy: "rest_for_one", children: ["a", "b"] });
  expect(tree.send("top", { type: "add", spec: { id: "late", lifetime: "permanent" } })).toEqual(["start late"]);
  expect(tree.exit("b")).toEqual(["stop late", "start b", "start late"]);
  const { flags } = tree.state().context;
  expect(tree.send("top", { type: "configure", flags, specs: [{ id: "b", lifetime: "transient" }] })).toEqual([]);
  expect(tree.send("top", { type: "shutdown" })).toEqual(["stop late", "stop b"]);
  expect(tree.send("top", { type: "start" })).toEqual(["start b", "start late"]);
});

test("a temporary child added at run time leaves no trace", () => {
  const tree = simulatedTree({ children: [] });
  tree.send("top", { type: "add", spec: { id: "job", lifetime: "temporary" } });
  tree.exit("job");
  expect(tree.state().context.children).toEqual([]);
});

test("a child that a person stops during its backoff stays down, and is supervised again once revived", () => {
  const tree = simulatedTree({ backoffMs: 100, children: ["a"] });
  tree.exit("a");
  tree.exit("a", "terminated");
  expect(tree.advance(1_000)).toEqual([]);
  tree.send("top", { type: "child-up", id: "a" });
  tree.exit("a");
  expect(tree.advance(1_000)).toEqual(["start a"]);
});
