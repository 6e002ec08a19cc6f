import type { Command } from "commander";
import { DaemonServiceDefinition, type Node } from "../../src/gen/chidori/v1/daemon.ts";
import { printTable, statusCell } from "../support/table.ts";
import { connect, type RemoteFlags, show } from "./remote.ts";

export async function list(flags: RemoteFlags): Promise<void> {
  showNodes(flags, await (await connect(DaemonServiceDefinition, flags)).listNodes({}));
}

export async function drain(node: string, own: RemoteFlags, command: Command): Promise<void> {
  // The flags may also come before `drain`, where they are those of `nodes`. One that was typed beats a variable.
  const typed = Object.entries(own).filter(([name]) => command.getOptionValueSource(name) === "cli");
  const flags: RemoteFlags = { ...command.optsWithGlobals(), ...Object.fromEntries(typed) };
  showNodes(flags, await (await connect(DaemonServiceDefinition, flags)).drainNode({ node }));
}

function showNodes(flags: RemoteFlags, { nodes }: { nodes: Node[] }): void {
  const rows = nodes.map(({ node, status, agents }) => [node, statusCell(status), agents]);
  show(flags, nodes, () => printTable(["NODE", "STATUS", "AGENTS"], rows));
}
