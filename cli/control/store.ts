import { resolve } from "node:path";
import { DaemonServiceDefinition } from "../../src/gen/chidori/v1/daemon.ts";
import { print } from "../support/output.ts";
import { connect, type RemoteFlags, show } from "./remote.ts";

export async function backup(path: string, flags: RemoteFlags): Promise<void> {
  const daemon = await connect(DaemonServiceDefinition, flags);
  // A daemon reached by address may be on another machine, where this one's cwd means nothing.
  const copy = await daemon.backup({ path: flags.addr ? path : resolve(path) });
  show(flags, copy, () => print(`Copied the store to ${copy.path}. To restore it, make it a project's .chidori.`));
}

export async function gc(flags: RemoteFlags & { olderThan: number }): Promise<void> {
  const daemon = await connect(DaemonServiceDefinition, flags);
  const { removed } = await daemon.collectGarbage({ olderThanMs: flags.olderThan });
  show(flags, { removed }, () => print(`Removed ${removed} finished run${removed === 1 ? "" : "s"}.`));
}
