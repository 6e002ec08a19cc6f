import { type Agent, AgentServiceDefinition } from "../../src/gen/chidori/v1/agent.ts";
import { oneLine, print } from "../support/output.ts";
import { printFields, printTable, statusCell } from "../support/table.ts";
import { allPages, connect, firstLine, type RemoteFlags, relativeTime, show } from "./remote.ts";

type Timed = RemoteFlags & { timeoutMs?: number };

const agents = (flags: RemoteFlags) => connect(AgentServiceDefinition, flags);

export async function status(name: string, flags: RemoteFlags): Promise<void> {
  showAgent(flags, await (await agents(flags)).getAgent({ name }));
}

export async function join(name: string, flags: Timed): Promise<void> {
  showAgent(flags, await (await agents(flags)).joinAgent({ name, timeoutMs: flags.timeoutMs }));
}

export async function stop(name: string, flags: Timed): Promise<void> {
  showAgent(flags, await (await agents(flags)).stopAgent({ name, graceMs: flags.timeoutMs }));
}

export async function restart(name: string, flags: RemoteFlags & { clean?: boolean; skipMessage?: boolean }) {
  const { clean = false, skipMessage = false } = flags;
  showAgent(flags, await (await agents(flags)).restartAgent({ name, clean, skipMessage }));
}

export async function list(flags: RemoteFlags & { status?: string }): Promise<void> {
  const { listAgents } = await agents(flags);
  const all = await allPages(
    (page) => listAgents({ ...page, status: flags.status }),
    (page) => page.agents,
  );
  show(flags, all.map(agentJson), () => {
    if (all.length === 0) return print(flags.status ? `No agent is ${flags.status}.` : "No agents.");
    const rows = all.map((agent) => [
      agent.name,
      statusCell(agent.status),
      agent.restarts,
      agent.mailbox,
      agent.runId,
      oneLine(agent.error ? firstLine(agent.error) : agent.waitingFor.join(", "), 80),
    ]);
    printTable(["NAME", "STATUS", "RESTARTS", "MAILBOX", "RUN", "WAITING FOR / ERROR"], rows);
  });
}

function showAgent(flags: RemoteFlags, { agent }: { agent?: Agent }): void {
  show(flags, agentJson(agent), () => {
    if (!agent) return;
    printFields({
      Name: agent.name,
      Run: agent.runId,
      Status: statusCell(agent.status),
      "Waiting for": agent.waitingFor.join(", "),
      Wakes: agent.deadline && `${agent.deadline} (${relativeTime(agent.deadline)})`,
      Mailbox: agent.mailbox,
      Restarts: agent.restarts,
      Node: agent.node,
      Output: agent.outputJson,
      Error: firstLine(agent.error),
    });
    for (const frame of agent.error?.split("\n").slice(1) ?? []) print(oneLine(frame));
  });
}

export const agentJson = (agent: Agent | undefined) =>
  agent && {
    name: agent.name,
    runId: agent.runId,
    status: agent.status,
    restarts: agent.restarts,
    output: JSON.parse(agent.outputJson ?? "null"),
    error: agent.error ?? null,
    waitingFor: agent.waitingFor.length > 0 ? agent.waitingFor : null,
    deadline: agent.deadline ?? null,
    mailbox: agent.mailbox,
    node: agent.node,
    live: agent.live,
  };
