import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Control } from "../../src/control/control.ts";
import { messageOf, unlessNotFound } from "../../src/errors.ts";
import type { ActorRecord, RunImage, Totals } from "../../src/protocol/actor.ts";
import { sumTotals } from "../../src/records/spending.ts";
import { isRunName, runsDir } from "../../src/rundir/layout.ts";
import { hasStore } from "../../src/store/location.ts";
import { print, warn } from "../support/output.ts";
import { findProject } from "../support/project.ts";
import { formatRows } from "../support/table.ts";
import { type DirFlag, readDirectory, withStore } from "./locate.ts";
import { costText, tokensText, totalsLines } from "./totals.ts";

class Tally {
  readonly runs = new Set<string>();
  readonly byModel = new Map<string, Totals>();
  toolCalls = 0;
  durationMs = 0;

  add(actor: ActorRecord): void {
    if (actor.id === actor.root) {
      this.runs.add(actor.id);
      this.durationMs += actor.updatedAt - actor.createdAt;
    }
    this.toolCalls += actor.toolCalls ?? 0;
    for (const [model, totals] of Object.entries(actor.usage ?? {})) {
      this.byModel.set(model, sumTotals([totals, this.byModel.get(model) ?? sumTotals([])]));
    }
  }

  addRun(image: RunImage | undefined): void {
    for (const { record } of image?.actors ?? []) this.add(record);
  }
}

export async function stats(flags: DirFlag): Promise<void> {
  const project = findProject(flags);
  const tally = new Tally();
  if (hasStore(project)) await withStore(project, (control) => addStored(control, tally));
  await addDirectories(runsDir(project), tally);

  const totals = sumTotals(tally.byModel.values());
  const models = [...tally.byModel]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([model, spent]) => [`  ${model}`, `${spent.calls} calls`, tokensText(spent), costText(spent)]);
  const lines = [
    `Runs: ${tally.runs.size}`,
    `Prompt calls: ${totals.calls}`,
    `Tool calls: ${tally.toolCalls}`,
    ...totalsLines(totals, tally.durationMs),
    ...(models.length > 0 ? ["", "By model:", ...formatRows(models)] : []),
  ];
  print(lines.join("\n"));
}

async function addStored(control: Control, tally: Tally): Promise<void> {
  let after: string | undefined;
  do {
    const page = await control.list({ kinds: ["run", "agent"], after, limit: 500 });
    for (const root of page.items) {
      if (root.spawned) tally.addRun(await control.export({ target: root.id }).catch(unlessNotFound));
      else tally.add(root);
    }
    after = page.next;
  } while (after !== undefined);
}

/** Runs that were checked out or imported, and that the store has never held. */
async function addDirectories(runs: string, tally: Tally): Promise<void> {
  for (const id of existsSync(runs) ? readdirSync(runs) : []) {
    if (tally.runs.has(id) || !isRunName(id)) continue;
    try {
      tally.addRun((await readDirectory(join(runs, id))).image);
    } catch (error) {
      warn(`Left out: ${messageOf(error)}`);
    }
  }
}
