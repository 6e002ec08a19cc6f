// The versions of its code that a run has had, told as commits.
import { hashOf } from "../hash.ts";
import type { ActorRecord, RunImage } from "../protocol/actor.ts";
import { actorStatus, branchIdOf } from "../protocol/outcome.ts";
import { branchActors } from "./branches.ts";
import { programOf, rootOf } from "./image.ts";
import { isoTime } from "./manifest.ts";

export interface Commit {
  id: string;
  parents: string[];
  event: "run_start" | "resume_source_change" | "branch_fork" | "branch_resume" | "branch_rerun";
  run_id: string;
  branch_id?: string;
  entry_path: string;
  tree: { path: string; object: string }[];
  /** How many calls had been made when this code took over. */
  journal_frontier: number;
  created_at: string;
}

export function historyOf(image: RunImage) {
  const root = rootOf(image).record;
  const run = commitsOf(image, root, undefined);
  const branches = branchActors(image).map((branch) => {
    const forkedFrom = run.findLast(({ created_at }) => created_at <= isoTime(branch.createdAt));
    const commits = commitsOf(image, branch, forkedFrom?.id);
    return { branchId: branchIdOf(branch), label: branch.name ?? "", status: actorStatus(branch), commits };
  });
  return { runId: root.id, run, branches };
}

function commitsOf(image: RunImage, actor: ActorRecord, firstParent: string | undefined): Commit[] {
  const isBranch = actor.kind === "branch";
  const [first, later] = isBranch
    ? (["branch_fork", "branch_rerun"] as const)
    : (["run_start", "resume_source_change"] as const);
  const formers = actor.formerPrograms ?? [];
  const commits: Commit[] = [];
  for (const [index, address] of [...formers.map(({ program }) => program), actor.program].entries()) {
    const { files, modules, entry } = programOf(image, address);
    const since = formers[index - 1];
    const parent = commits.at(-1)?.id ?? firstParent;
    // The id leaves out where the project is, so a copied run has the same history.
    const content = {
      parents: parent ? [parent] : [],
      event: since?.resumed ? ("branch_resume" as const) : since ? later : first,
      run_id: actor.root,
      ...(isBranch && { branch_id: branchIdOf(actor) }),
      entry_path: (!isBranch && modules[entry]?.path) || actor.source,
      tree: Object.entries(files)
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(([path, object]) => ({ path, object })),
      journal_frontier: isBranch && !since?.resumed ? 0 : (since?.calls ?? 0),
      created_at: isoTime(since?.at ?? actor.createdAt),
    };
    commits.push({ id: hashOf(JSON.stringify(content)), ...content });
  }
  return commits;
}
