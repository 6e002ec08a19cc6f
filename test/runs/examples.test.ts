import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, REPO } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";

function withExample(name, env = {}) {
  const home = project({}, env);
  cpSync(join(REPO, "examples", name), home.path("examples", name), {
    recursive: true,
    filter: (path) => !path.endsWith(".chidori"),
  });
  return home;
}

test("hello greets", async () => {
  expect(await withExample("hello.ts").json(["run", "examples/hello.ts", "-i", "name=Ada"])).toEqual({
    greeting: "Hello, Ada!",
  });
});

test("the value checkpoint is computed once", async () => {
  const home = withExample("value-checkpoint.ts");
  const asking = home.start("chidori", ["run", "examples/value-checkpoint.ts", "-i", "limit=100"], { stdin: "open" });
  await expect.poll(() => asking.stderr).toContain("Found 25 primes.");
  const { runId } = await asking.kill("SIGINT");
  const { stdout, stderr } = await home.cli(["resume", "examples/value-checkpoint.ts", runId]);
  expect([JSON.parse(stdout), stderr]).toEqual([
    { count: 25, largest: 97 },
    expect.stringContaining("1 replayed, 1 live"),
  ]);
});

test("branching shares its research between two strategies", async () => {
  const provider = await anthropicServer(({ text }) => text.split(" ").slice(0, 2).join(" "));
  const home = withExample("branching", provider.env);
  expect(await home.json(["run", "examples/branching/agent.ts"])).toEqual({
    direct: "Write one",
    outlined: "Write the",
  });
  expect(provider.requests).toHaveLength(4);
});

test("a run recorded by an earlier build still verifies, with tracing asked for too", async () => {
  const provider = await anthropicServer();
  const home = withExample("recorded-test", { ...provider.env, OTEL_EXPORTER_OTLP_ENDPOINT: provider.url });
  const { stdout } = await home.cli([
    "verify",
    "examples/recorded-test/triage.ts",
    "billing",
    "--runs-dir",
    "examples/recorded-test/runs",
  ]);
  expect([stdout, provider.requests]).toEqual([expect.stringMatching(/^verified:/), []]);
});
