// The policy at work in real runs.
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { LOOPBACK, redirect, upstream } from "../support/upstream.ts";
import { FAILURE } from "./support.ts";

test("a denied or unapproved effect never leaves the process, in a sub-agent either", async () => {
  const server = await upstream();
  const attempts = `await failure(fetch("${server.url}").then((r) => r.status)), await failure(chidori.workspace.write("out.txt", "x"))`;
  const app = project(
    {
      "agent.ts": agent(`return [${attempts}, ...(await chidori.callAgent("child.ts"))];`, FAILURE),
      "child.ts": agent(`await chidori.workspace.read("child.ts"); return [${attempts}];`, FAILURE),
    },
    LOOPBACK,
  );
  const all = (words) =>
    ["http", "workspace:write", "http", "workspace:write"].map((target) =>
      expect.stringContaining(`policy: \`${target}\` ${words}`),
    );

  const denied = await app.cli(["run", "agent.ts", "--untrusted"], { env: { CHIDORI_POLICY_AUTO_APPROVE: "1" } });
  expect(JSON.parse(denied.stdout)).toEqual(all("denied"));
  expect(denied.stderr).toContain("policy: `http` denied");
  expect(await app.json(["run", "agent.ts"])).toEqual(all("requires approval"));
  const invalid = await app.cli(["run", "agent.ts", "--trusted"], {
    env: { CHIDORI_POLICY: '{"defualt":"never_allow"}' },
  });
  expect(invalid).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining('"defualt"') });
  expect([server.connections(), existsSync(app.path("out.txt"))]).toEqual([0, false]);

  await app.json(["run", "agent.ts"], { env: { CHIDORI_POLICY_AUTO_APPROVE: "1" } });
  expect([server.requests.length, app.read("out.txt")]).toEqual([2, "x"]);
});

test("rules see each redirect hop, and paths in their one spelling", async () => {
  const server = await upstream({ "/open/out": redirect(302, "/closed") });
  const rules = [
    { target: "http", decision: "always_allow", match_args: { url_prefix: `${server.url}/open/` } },
    { target: "workspace:read", decision: "never_allow", match_args: { path: "a/b.txt" }, reason: "private" },
  ];
  const body = `return [await failure(fetch("${server.url}/open/out")), await failure(chidori.workspace.read("./a//./b.txt"))];`;
  const app = project(
    { "agent.ts": agent(body, FAILURE), "a/b.txt": "b" },
    { ...LOOPBACK, CHIDORI_POLICY: JSON.stringify({ rules }) },
  );
  expect(await app.json(["run", "agent.ts"])).toEqual([
    "Error: policy: `http` denied",
    "Error: policy: `workspace:read` denied (private)",
  ]);
  expect(server.requests.map(({ path }) => path)).toEqual(["/open/out"]);
});

test("three requests that ask at once get three ids, and each answer reaches its asker", async () => {
  const server = await upstream();
  const body = `return Promise.all(["a", "b", "c"].map((path) => failure(fetch("${server.url}/" + path).then((r) => r.status))));`;
  const app = project({ "agent.ts": agent(body, FAILURE) }, { ...LOOPBACK, CHIDORI_POLICY_PROFILE: "supervised" });
  await app.daemon();
  await app.json(["agents", "spawn", "agent.ts", "--name", "asker", "--json"]);
  const questions = async () => (await app.json(["runs", "--json"]))[0].questions;
  await expect.poll(questions).toHaveLength(3);
  expect(server.connections()).toBe(0);

  const asked = await questions();
  const idOf = (path) => asked.find((question) => JSON.stringify(question).includes(`${server.url}/${path}`)).id;
  for (const [path, ...flags] of [["c"], ["a", "--deny"], ["b"]]) {
    await app.json(["approve", "asker", "--id", idOf(path), "--json", ...flags]);
  }
  expect((await app.json(["agents", "join", "asker", "--json"])).output).toEqual([
    expect.stringContaining("policy: `http` denied"),
    { resolved: 200 },
    { resolved: 200 },
  ]);
  expect(server.requests.map(({ path }) => path)).toEqual(["/c", "/b"]);
});

test("a denial that a tool loop swallows shows in the run's status", async () => {
  const provider = await anthropicServer([{ toolCalls: [{ name: "save" }] }, "all done"]);
  const body = `
    const save = chidori.defineTool({ name: "save", run: () => chidori.workspace.write("out.txt", "x") });
    return chidori.prompt("Save it.", { tools: [save] });`;
  const app = project({ "agent.ts": agent(body) }, provider.env);
  await app.daemon();
  await app.json(["agents", "spawn", "agent.ts", "--name", "saver", "--json"]);
  expect(await app.json(["agents", "join", "saver", "--json"])).toMatchObject({
    status: "completed",
    output: "all done",
  });
  expect((await app.cli(["runs"])).stdout).toContain("policy: `workspace:write` denied");
});
