// `agents spawn` and `agents upgrade`. The code is compiled here, so the daemon needs no copy of the file.
import { requireEntryPoint } from "../../src/compiler/entry-point.ts";
import { createCompiler } from "../../src/compiler/pinning.ts";
import { AgentServiceDefinition } from "../../src/gen/chidori/v1/agent.ts";
import type { Code } from "../../src/gen/chidori/v1/common.ts";
import { readInput } from "../support/input.ts";
import type { BudgetFlags } from "../support/options.ts";
import { print } from "../support/output.ts";
import { agentJson } from "./agent-state.ts";
import { connect, type RemoteFlags, show } from "./remote.ts";

interface SpawnFlags extends RemoteFlags, BudgetFlags {
  input?: string[];
  name?: string;
  restart?: string;
  maxRestarts?: number;
  backoffMs?: number;
  poison?: string;
  mailboxLimit?: number;
  model?: string;
  supervisor?: string;
  node?: string;
}

export async function spawn(file: string, flags: SpawnFlags): Promise<void> {
  const inputJson = JSON.stringify(await readInput(flags.input));
  const agents = await connect(AgentServiceDefinition, flags);
  const budget = { usd: flags.budgetUsd, tokens: flags.budgetTokens };
  const spawned = await agents.spawnAgent({ ...flags, code: await pin(file), inputJson, budget });
  show(flags, spawned, () => print(`Spawned ${spawned.name} (run ${spawned.runId}).`));
}

export async function upgrade(name: string, file: string, flags: RemoteFlags & { dryRun?: boolean; next?: boolean }) {
  const { dryRun = false, next = false } = flags;
  const agents = await connect(AgentServiceDefinition, flags);
  const { agent } = await agents.upgradeAgent({ name, code: await pin(file), dryRun, next });
  show(flags, agentJson(agent), () => {
    if (dryRun) print(`${name} can move to ${file}. Nothing was changed.`);
    else print(next ? `${name} moves to ${file} at its next fresh start.` : `${name} now runs ${file}.`);
  });
}

async function pin(file: string): Promise<Code> {
  const compiler = createCompiler();
  try {
    const pinned = await compiler.pin(file, process.cwd());
    requireEntryPoint(pinned);
    return { pinned: { programJson: JSON.stringify(pinned.program), objects: pinned.objects } };
  } finally {
    await compiler.close();
  }
}
