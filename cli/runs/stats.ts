import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../src/errors.ts";
import type { ActorRecord } from "../../src/protocol/actor.ts";
import { sumTotals } from "../../src/records/spending.ts";
import { isRunName, runsDir } from "../../src/rundir/layout.ts";
import { hasStore } from "../../src/store/location.ts";
import type { Reader } from "../../src/store/reader.ts";
import { durationOf, readTotals, type StoreTotals } from "../../src/store/totals.ts";
import { print, warn } from "../support/output.ts";
import { findProject } from "../support/project.ts";
import { formatRows } from "../support/table.ts";
import { type DirFlag, readDirectory, withStore } from "./locate.ts";
import { costText, tokensText, totalsLines } from "./totals.ts";

type Tally = StoreTotals & { runs: number };

export async function stats(flags: DirFlag): Promise<void> {
  const project = findProject(flags);
  const directories = existsSync(runsDir(project)) ? readdirSync(runsDir(project)).filter(isRunName) : [];
  const empty: Tally = { runs: 0, byModel: new Map(), toolCalls: 0, durationMs: 0 };
  // Runs that were checked out or imported may be known by their directories alone.
  const [tally, unstored] = hasStore(project)
    ? await withStore(
        project,
        async (_, store) => [tallyOf(store), directories.filter((id) => !store.tables.actors.has([id]))] as const,
      )
    : [empty, directories];
  for (const id of unstored) {
    try {
      for (const { record } of (await readDirectory(join(runsDir(project), id))).image.actors) add(tally, record);
    } catch (error) {
      warn(`Left out: ${messageOf(error)}`);
    }
  }

  const totals = sumTotals(tally.byModel.values());
  const models = [...tally.byModel]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([model, spent]) => [`  ${model}`, `${spent.calls} calls`, tokensText(spent), costText(spent)]);
  const lines = [
    `Runs: ${tally.runs}`,
    `Prompt calls: ${totals.calls}`,
    `Tool calls: ${tally.toolCalls}`,
    ...totalsLines(totals, tally.durationMs),
    ...(models.length > 0 ? ["", "By model:", ...formatRows(models)] : []),
  ];
  print(lines.join("\n"));
}

function tallyOf(store: Reader): Tally {
  const roots = store.census().actors.filter(({ kind }) => kind === "run" || kind === "agent");
  return { ...readTotals(store.tables.counters), runs: roots.reduce((sum, { count }) => sum + count, 0) };
}

function add(tally: Tally, actor: ActorRecord): void {
  if (!actor.parent) tally.runs++;
  tally.durationMs += durationOf(actor, actor);
  tally.toolCalls += actor.toolCalls ?? 0;
  for (const [model, totals] of Object.entries(actor.usage ?? {})) {
    tally.byModel.set(model, sumTotals([totals, tally.byModel.get(model) ?? sumTotals([])]));
  }
}
