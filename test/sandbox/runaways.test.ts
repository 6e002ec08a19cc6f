import { expect, test } from "vitest";
import { compile, newRun, testSandbox } from "./harness.ts";

const BYSTANDER = `let total = 0; for (let i = 0; i < 3; i++) total += await chidori.tool("t"); return total;`;

/** Runs `body` beside one run that is idle and one that is in the same frame, which must both come to no harm. */
async function besideOthers(sandbox, body) {
  const [bystander, runaway] = [await compile(BYSTANDER), await compile(body)];
  const [idle, suspect, neighbour] = [bystander, runaway, bystander].map((pinned) => newRun(sandbox, pinned));
  await idle.begin();
  const [end, ...others] = await Promise.all([
    suspect.begin().then(() => suspect.finish()),
    neighbour.begin().then(() => neighbour.finish(() => ({ value: 1 }))),
  ]);
  others.push(await idle.finish(() => ({ value: 1 })));
  expect(others.map(({ value }) => value)).toEqual([3, 3]);
  return end;
}

test.each([
  ["at once", "for (;;);"],
  ["after an await", `await chidori.tool("t"); for (;;);`],
  ["of microtasks", "for (;;) await null;"],
  ["in a regular expression", `/(a+)+$/.test("a".repeat(60) + "b");`],
  ["in the getter of a rejection", "Promise.reject({ get message() { for (;;); } }); await chidori.tool('t');"],
])("an endless loop %s fails only its own run", async (_, body) => {
  const end = await besideOthers(testSandbox({ CHIDORI_JS_DEADLINE_MS: "400" }), body);
  expect(end.error).toContain("CHIDORI_JS_DEADLINE_MS");
});

test.each([
  ["objects", "const kept = []; for (;;) kept.push(new Array(1e5).fill({}));"],
  [
    "objects kept over waits",
    `const kept = []; for (;;) { kept.push(new Array(2e6).fill(1.5)); await chidori.tool("t"); }`,
  ],
  ["buffers", "const kept = []; for (;;) kept.push(new Uint8Array(2 ** 24));"],
  ["one huge allocation", "return new Array(2 ** 25 - 1).fill(1.5).length + new Array(2 ** 25 - 1).fill({}).length;"],
  [
    "WebAssembly memory",
    "const kept = []; for (;;) kept.push(new Uint8Array(new WebAssembly.Memory({ initial: 1024 }).buffer).fill(1));",
  ],
])("a hog of %s fails only its own run", async (_, body) => {
  const end = await besideOthers(testSandbox({ CHIDORI_JS_MEM_CAP_MB: "48" }), body);
  expect(end.error).toContain("CHIDORI_JS_MEM_CAP_MB");
});

test("a long computation succeeds alone, while other runs go on", async () => {
  const sandbox = testSandbox({ CHIDORI_JS_DEADLINE_MS: "0" });
  const slow = newRun(
    sandbox,
    await compile(`Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2000); return "done";`),
  );
  const bystander = await compile("return 1");
  const report = slow.begin();
  await expect.poll(() => sandbox.executors().length).toBe(2);
  expect((await newRun(sandbox, bystander).begin()).end.value).toBe(1);
  expect(slow.report).toBeUndefined();
  expect((await report).end.value).toBe("done");
  await expect.poll(() => sandbox.executors().length).toBe(1);
});
