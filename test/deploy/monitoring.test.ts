import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { hasNats, natsServers } from "../cluster/cluster.ts";
import { needs } from "../support/programs.ts";
import { project, REPO } from "../support/project.ts";

const read = (path) => readFileSync(join(REPO, "deploy", path), "utf8");
const panelQueries = JSON.parse(read("monitoring/dashboard.json")).panels.flatMap(({ targets }) =>
  targets.map(({ expr }) => expr.replace(/\$__\w+/g, "5m")),
);
const alertQueries = parse(read("monitoring/alerts.yml")).groups.flatMap(({ rules }) => rules.map(({ expr }) => expr));

function promtool(context, args, input?) {
  const { status, stdout, stderr } = spawnSync(needs(context, "promtool"), args, { input, encoding: "utf8" });
  expect(status, stdout + stderr).toBe(0);
}

/** Each series that a query selects, as the texts that its line in a scrape must hold. */
const selections = (query) =>
  [...query.matchAll(/(chidori_\w+)(?:\{(.*?)\})?/g)].flatMap(([, name, matchers = ""]) => [
    { name, label: "" },
    ...[...matchers.matchAll(/(\w+)=~?"(.*?)"/g)]
      .filter(([, key]) => key !== "instance")
      .flatMap(([, key, values]) => values.split("|").map((value) => ({ name, label: `${key}="${value}"` }))),
  ]);

test.skipIf(!hasNats)("the dashboard and the alerts select only series that a node exports", async (context) => {
  const { url } = await project().daemon(["--nats", (await natsServers()).url]);
  const scrape = await (await fetch(`${url}/metrics`)).text();
  const isExported = ({ name, label }) =>
    scrape.split("\n").some((line) => line.split(/[{ ]/)[0] === name && line.includes(label));

  const selected = [...panelQueries, ...alertQueries].flatMap(selections);
  expect(selected).toContainEqual({ name: "chidori_runs_finished_total", label: 'kind="supervisor"' });
  expect(selected.filter((series) => !isExported(series))).toEqual([]);
  promtool(context, ["check", "metrics"], scrape);
});

test("the dashboard's queries and the compose file's Prometheus configuration are valid", (context) => {
  const rules = panelQueries.map((expr, index) => ({ record: `panel_${index}`, expr }));
  const scratch = project({ "panels.yml": stringify({ groups: [{ name: "panels", rules }] }) });
  promtool(context, ["check", "rules", scratch.path("panels.yml")]);
  promtool(context, ["check", "config", "--syntax-only", join(REPO, "deploy/compose/prometheus.yml")]);
});

test("each alert fires on its fault, and not on a node that is well", (context) => {
  promtool(context, ["test", "rules", join(import.meta.dirname, "alerts.promtool.yml")]);
});
