import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { ChidoriError } from "../../src/errors.ts";
import type { RunImage } from "../../src/protocol/actor.ts";
import { type Commit, historyOf } from "../../src/records/history.ts";
import { readerOf, rootOf } from "../../src/records/image.ts";
import { print, printJson } from "../support/output.ts";
import { formatRows } from "../support/table.ts";
import { type DirFlag, loadRun } from "./locate.ts";

interface HistoryFlags extends DirFlag {
  show?: string;
  diff?: string;
  path?: string;
  json?: boolean;
}

export async function history(runId: string, flags: HistoryFlags): Promise<void> {
  const image = await loadRun(runId, flags);
  const all = historyOf(image);
  const commits = [...all.run, ...all.branches.flatMap((branch) => branch.commits)];
  const filesAt = (commit: Commit | undefined) => filesOf(image, commit, flags.path);

  if (flags.show !== undefined) {
    const commit = findCommit(commits, flags.show);
    const files = filesAt(commit);
    if (files.size === 0) throw new ChidoriError("NOT_FOUND", `Commit ${flags.show} has no file ${flags.path}.`);
    if (flags.json) return printJson({ commit, files: Object.fromEntries(files) });
    for (const [path, text] of files)
      print(`${files.size > 1 || !flags.path ? `==> ${path} <==\n` : ""}${text.replace(/\n$/, "")}`);
  } else if (flags.diff !== undefined) {
    const [first = "", second] = flags.diff.split("..", 2);
    const to = findCommit(commits, second ?? first);
    const from = second === undefined ? commits.find(({ id }) => id === to.parents[0]) : findCommit(commits, first);
    const diff = diffOf(filesAt(from), filesAt(to));
    if (flags.json) printJson({ from: from?.id ?? null, to: to.id, diff });
    else process.stdout.write(diff);
  } else if (flags.json) {
    printJson(all);
  } else {
    print([`Run: ${all.runId}`, ...listing(all.run, rootOf(image).record.calls)].join("\n"));
    for (const { branchId, label, status, commits } of all.branches) {
      print(["", `Branch: ${branchId} (${label}, ${status})`, ...listing(commits)].join("\n"));
    }
  }
}

function listing(commits: Commit[], calls?: number): string[] {
  const rows = commits.map(({ id, event, created_at, entry_path, journal_frontier: from }, index) => {
    const to = commits[index + 1]?.journal_frontier ?? calls ?? 0;
    const range = calls === undefined ? [] : [to > from ? `seq ${from + 1}..${to}` : "no calls"];
    return [`  ${id.slice(0, 12)}`, event, created_at, entry_path, ...range];
  });
  return formatRows(rows);
}

function findCommit(commits: Commit[], prefix: string): Commit {
  const remedy = "Give 4 or more hex digits of an id that `chidori history` lists.";
  if (!/^[0-9a-f]{4,}$/i.test(prefix)) throw new ChidoriError("INVALID", `"${prefix}" is not a commit.`, remedy);
  const [commit, another] = commits.filter(({ id }) => id.startsWith(prefix.toLowerCase()));
  if (!commit) throw new ChidoriError("NOT_FOUND", `This run has no commit ${prefix}.`, remedy);
  if (another) throw new ChidoriError("INVALID", `Several commits start with ${prefix}.`, "Give more digits.");
  return commit;
}

function filesOf(image: RunImage, commit: Commit | undefined, only = ""): Map<string, string> {
  const wanted = only.replace(/^\.\/|\/$/g, "");
  const tree = commit?.tree.filter(({ path }) => wanted === "" || path === wanted || path.startsWith(`${wanted}/`));
  return new Map(tree?.map(({ path, object }) => [path, readerOf(image.objects)(object)]));
}

function diffOf(before: Map<string, string>, after: Map<string, string>): string {
  const paths = [...new Set([...before.keys(), ...after.keys()])].sort();
  return paths
    .filter((path) => before.get(path) !== after.get(path))
    .map((path) => {
      const [from, to] = [before.has(path) ? `a/${path}` : "/dev/null", after.has(path) ? `b/${path}` : "/dev/null"];
      const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
      return createTwoFilesPatch(
        from,
        to,
        before.get(path) ?? "",
        after.get(path) ?? "",
        undefined,
        undefined,
        options,
      );
    })
    .join("");
}
