// The commands that print one view of a run as JSON.
import { holdingsWithAgents } from "../../src/control/holdings.ts";
import { branchesOf, holdingsOf, snapshotManifestOf, spawnedAgentsOf } from "../../src/records/index.ts";
import { printJson } from "../support/output.ts";
import { type DirFlag, loadRun, locate, withStore } from "./locate.ts";

export async function snapshot(runId: string, flags: DirFlag): Promise<void> {
  printJson(snapshotManifestOf(await loadRun(runId, flags)));
}

export async function holdings(runId: string, flags: DirFlag): Promise<void> {
  const image = await loadRun(runId, flags);
  const store = spawnedAgentsOf(image).length > 0 ? locate(runId, flags).store : undefined;
  printJson(store ? await withStore(store, (control) => holdingsWithAgents(control, image)) : holdingsOf(image));
}

export async function branches(runId: string, flags: DirFlag): Promise<void> {
  const all = branchesOf(await loadRun(runId, flags));
  if (all.length > 0) printJson(all);
}
