import { messageOf } from "../../src/errors.ts";
import { type Question, type Run, RunServiceDefinition } from "../../src/gen/chidori/v1/run.ts";
import { hasMirror, mirroredRuns } from "../support/mirrored.ts";
import { oneLine, print, say, warn } from "../support/output.ts";
import { findProject } from "../support/project.ts";
import { printTable, statusCell } from "../support/table.ts";
import { allPages, connect, dollars, findDaemon, firstLine, type RemoteFlags, relativeTime, show } from "./remote.ts";

const TABLE_ROWS = 100;

type RunsFlags = RemoteFlags & { status?: string; limit?: number };

export async function runs(flags: RunsFlags): Promise<void> {
  const limit = flags.limit ?? (flags.json ? Number.POSITIVE_INFINITY : TABLE_ROWS);
  const found = await (hasMirror() && !flags.addr ? withMirrored : daemonRuns)(flags, limit + 1);
  const listed = found.slice(0, limit);
  show(flags, listed.map(runJson), () => {
    if (found.length === 0) return print(flags.status ? `No run is ${flags.status}.` : "No runs.");
    const rows = listed.map((run) => [
      run.runId,
      run.agent,
      statusCell(run.status),
      relativeTime(waitingSince(run)),
      dollars(run.costUsd),
      remarks(run),
    ]);
    printTable(["RUN", "AGENT", "STATUS", "SINCE", "COST", "WAITING ON"], rows);
    if (found.length > limit) say(`These are the newest ${limit}. For more, use --limit.`);
  });
}

async function daemonRuns(flags: RunsFlags, limit: number): Promise<Run[]> {
  const { listRuns } = await connect(RunServiceDefinition, flags);
  const read = (page: { pageSize: number; pageToken: string }) => listRuns({ ...page, status: flags.status });
  return allPages(read, (page) => page.runs, limit);
}

/** The daemon's runs, if one is up, and those that only the mirror has. */
async function withMirrored(flags: RunsFlags, limit: number): Promise<Run[]> {
  const local = (await findDaemon(flags)) && (await daemonRuns(flags, limit));
  const known = new Set(local?.map((run) => run.runId));
  const mirrored = await mirroredRuns(findProject(flags), { known, limit, status: flags.status }).catch((error) => {
    if (!local) throw error;
    warn(messageOf(error));
    return [];
  });
  return [...(local ?? []), ...mirrored].sort((a, b) => (a.runId < b.runId ? 1 : -1));
}

export const runJson = (run: Run) => ({
  runId: run.runId,
  agent: run.agent,
  status: run.status,
  waitingOn: waitingOn(run),
  since: waitingSince(run),
  costUsd: run.costUsd ?? null,
  kind: run.kind,
  error: run.error ?? null,
  questions: run.questions.map(({ argsJson, ...question }) => ({
    ...question,
    args: argsJson && JSON.parse(argsJson),
  })),
  denials: run.denials,
  lastDenial: run.lastDenial ?? null,
});

/** A run that is stuck in a call has been so since it made the call, not since it began. */
const waitingSince = (run: Run) =>
  (run.questions[0] ?? (run.status === "running" ? run.waits[0] : undefined) ?? run).since;

function waitingOn({ questions, waits }: Run): string | null {
  if (questions.length > 0) return questions.map(describe).join("; ");
  const awaited = waits.map((wait) =>
    wait.names.length > 0 ? `${wait.function} ${wait.names.join(", ")}` : wait.function,
  );
  return [...new Set(awaited)].join("; ") || null;
}

const describe = ({ id, kind, prompt, argsJson }: Question): string =>
  `${kind} [${id}]${kind === "budget" ? "" : `: ${oneLine(argsJson ? `${prompt} ${argsJson}` : prompt, 80)}`}`;

function remarks(run: Run): string {
  const [deadline] = run.waits.flatMap((wait) => wait.deadline ?? []).sort();
  return [
    waitingOn(run),
    deadline && `(deadline ${relativeTime(deadline)})`,
    run.error && `(${oneLine(firstLine(run.error), 80)})`,
    run.denials > 0 && `(${run.denials} denied by policy: ${oneLine(run.lastDenial ?? "", 60)})`,
  ]
    .filter(Boolean)
    .join(" ");
}
