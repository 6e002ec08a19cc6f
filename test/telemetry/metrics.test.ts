import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Backlog } from "../../src/telemetry/backlog.ts";
import { COLLECTOR, grpc, HELLO } from "../daemon/agents.ts";
import { agent, project, REPO } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";

async function scrape(daemon) {
  const text = await (await fetch(`${daemon.url}/metrics`)).text();
  const samples = [...text.matchAll(/^([^# ].*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]);
  return { text, values: Object.fromEntries(samples) };
}

test("metrics count runs, restarts, mail, dead letters and spending, under closed labels", async () => {
  const provider = await anthropicServer(() => ({ text: "fine", usage: { input: 1000, output: 100 } }));
  const pricing = JSON.stringify({ claude: { input_per_mtok: 1000, output_per_mtok: 10_000 } });
  const p = project(
    {
      "hello.ts": HELLO,
      "collector.ts": COLLECTOR,
      "throws.ts": agent(`throw new Error("no");`),
      "thinks.ts": agent(`await chidori.prompt("hi");`),
    },
    { ...provider.env, CHIDORI_PRICING: pricing },
  );
  const first = await p.daemon();
  const api = grpc(p);
  for (const file of ["hello.ts", "thinks.ts", "throws.ts"]) await api.start(file);
  await api.spawn("throws.ts", "flaky", { maxRestarts: 2 });
  await api.reaches("flaky", "failed");
  await api.spawn("collector.ts", "box", { poison: "dead-letter" });
  for (const name of ["add", "unheard", "unheard"]) await api.send("box", name, "boom");
  await api.ask("box", "seen");
  await api.reaches("box", "hibernating");

  const { text, values } = await scrape(first);
  expect(values).toMatchObject({
    'chidori_runs_started_total{kind="run"}': 3,
    'chidori_runs_finished_total{kind="run",outcome="completed"}': 2,
    'chidori_runs_finished_total{kind="run",outcome="failed"}': 1,
    'chidori_restarts_total{kind="agent"}': 2,
    'chidori_actors{kind="agent",status="waiting"}': 1,
    'chidori_tokens_total{type="input"}': 1000,
    'chidori_executors{status="running"}': 1,
    chidori_cost_usd_total: 2,
    chidori_mailbox_messages: 2,
    chidori_mailbox_max_depth: 2,
    chidori_dead_letters: 1,
    chidori_healthy: 1,
  });
  expect(values.chidori_mailbox_oldest_age_seconds).toBeGreaterThan(0);
  expect(values.chidori_commit_duration_seconds_count).toBeGreaterThan(5);
  expect(text).not.toMatch(/flaky|hello|claude|[0-9a-f]{8}-/);

  const manual = readFileSync(join(REPO, "docs/observability.md"), "utf8");
  const exported = [...text.matchAll(/^# TYPE (\S+)/gm)].map(([, name]) => name.replace(/^chidori_/, "`"));
  expect(exported.filter((name) => !/^`(process|nodejs)_/.test(name) && !manual.includes(`| ${name}\``))).toEqual([]);

  await first.kill();
  const second = await p.daemon();
  await grpc(p).ask("box", "seen");
  expect((await scrape(second)).values).toMatchObject({
    chidori_dead_letters: 1,
    chidori_replay_duration_seconds_count: 1,
  });
});

test("the age of a backlog follows its oldest unread message", () => {
  const backlog = new Backlog();
  const saw = (updatedAt, mailSeq, mailCount) =>
    backlog.saw({ id: "a", status: "running", updatedAt, mailSeq, mailCount });
  saw(1000, 1, 1);
  saw(5000, 2, 2);
  expect(backlog.worst(6000)).toEqual({ ageMs: 5000, depth: 2 });
  saw(7000, 2, 1);
  expect(backlog.worst(8000)).toEqual({ ageMs: 3000, depth: 1 });
  for (let n = 3; n < 1000; n++) saw(n * 10_000, n, n - 1);
  expect(backlog.worst(1e7).ageMs).toBe(1e7 - 5000);
  saw(1e7, 999, 0);
  expect(backlog.worst(1e7)).toEqual({ ageMs: 0, depth: 0 });
});
