import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { chatServer } from "../support/providers.ts";
import { modelAgent } from "./support.ts";

// Each call reserves a little over 1,000 tokens and uses exactly 1,000, so a budget of 4,500 fits four.
const REPLY = { text: "ok", usage: { input: 10, output: 990 } };
const FILES = {
  "child.ts": modelAgent(`for (let k = 0; k < 3; k++) await chidori.prompt("again", { maxTokens: 1000 });
    await chidori.actors.send("parent", "finished");`),
  "tree.ts": modelAgent(`const children = await Promise.all([1, 2, 3].map(() => chidori.actors.spawn("child.ts")));
    await Promise.all(children.map(() => chidori.receive("finished")));
    return "all done";`),
};

test("children that loop on the model share one budget, which outlasts a kill and goes on when raised", async () => {
  const provider = await chatServer(REPLY);
  const home = project(FILES, provider.env);
  const daemon = await home.daemon();
  await home.json(["agents", "spawn", "tree.ts", "--name", "tree", "--budget-tokens", "4500", "--json"]);
  const budget = (...flags) => home.json(["budget", "tree", ...flags, "--json"]);
  const status = async () => (await home.json(["agents", "status", "tree", "--json"])).status;
  await expect.poll(() => budget()).toMatchObject({ spentTokens: 4000, limitTokens: 4500 });
  await expect.poll(status).toBe("paused");

  await daemon.kill();
  await home.daemon();
  expect(await budget()).toMatchObject({ spentTokens: 4000 });
  expect(provider.requests).toHaveLength(4);

  await budget("--tokens", "20000");
  await expect.poll(status).toBe("completed");
  expect(await budget()).toMatchObject({ spentTokens: 9000, limitTokens: 20_000 });
  expect(provider.requests).toHaveLength(9);
});

test("parallel calls cannot overshoot a budget in dollars, and an unpriced model is refused one", async () => {
  const provider = await chatServer(REPLY);
  const source = modelAgent(
    `return Promise.all(Array.from({ length: 10 }, () => chidori.prompt("hi", { maxTokens: 1000 })));`,
  );
  const pricing = { CHIDORI_PRICING: '{"priced":{"input_per_mtok":1000,"output_per_mtok":1000}}' };
  const home = project({ "a.ts": source }, { ...provider.env, ...pricing });

  const unpriced = await home.cli(["run", "a.ts", "--model", "mystery", "--budget-usd", "4.5"]);
  expect(unpriced).toMatchObject({ code: 1, stderr: expect.stringMatching(/mystery.*CHIDORI_PRICING/s) });
  expect(provider.requests).toHaveLength(0);

  const paused = await home.cli(["run", "a.ts", "--model", "priced", "--budget-usd", "4.5"]);
  expect(paused).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("chidori budget") });
  expect(provider.requests).toHaveLength(4);
});

test.each([
  ["a provider that reports no usage", { text: "ok", usage: null }],
  ["a reply that keeps breaking off", { text: "half of it", midway: "drop" }],
])("%s is charged what was reserved for it", async (_, reply) => {
  const provider = await chatServer(reply);
  const source = modelAgent(`for (let k = 0; k < 5; k++) await chidori.prompt("hi", { maxTokens: 1000 });`);
  const run = await project({ "a.ts": source }, provider.env).cli([
    "run",
    "a.ts",
    "--budget-tokens",
    "2500",
    "--stream",
  ]);
  expect(run.stdout).toContain('"status":"paused"');
  expect(provider.requests).toHaveLength(2);
});
