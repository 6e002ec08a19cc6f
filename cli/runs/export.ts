import { join } from "node:path";
import { ChidoriError } from "../../src/errors.ts";
import { rootOf } from "../../src/records/image.ts";
import { filesOf, writeRunFiles } from "../../src/rundir/write.ts";
import { print, say } from "../support/output.ts";
import { type DirFlag, loadRun } from "./locate.ts";

export async function exportFixture(runId: string, flags: DirFlag & { fixture: string }): Promise<void> {
  const image = await loadRun(runId, flags);
  const { id, status, source } = rootOf(image).record;
  if (status !== "completed") {
    const remedy = "Only a completed run makes a fixture; `chidori checkpoint export` takes any.";
    throw new ChidoriError("WRONG_STATE", `Run ${id} is ${status}.`, remedy);
  }
  const path = join(flags.fixture, id);
  await writeRunFiles(path, filesOf(image));
  print(path);
  say(`Check it with: chidori verify ${source} ${id} --runs-dir ${flags.fixture}`);
}
