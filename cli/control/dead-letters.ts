import { ChidoriError } from "../../src/errors.ts";
import { AgentServiceDefinition } from "../../src/gen/chidori/v1/agent.ts";
import { oneLine, print } from "../support/output.ts";
import { printTable } from "../support/table.ts";
import { allPages, connect, firstLine, type RemoteFlags, relativeTime, show } from "./remote.ts";

export async function list(target: string | undefined, flags: RemoteFlags): Promise<void> {
  const { listDeadLetters } = await connect(AgentServiceDefinition, flags);
  const letters = await allPages(
    (page) => listDeadLetters({ ...page, target }),
    (page) => page.deadLetters,
  );
  const json = letters.map(({ id, agent, name, payloadJson, error, at }) => ({
    id,
    agent,
    name,
    payload: JSON.parse(payloadJson),
    error,
    at,
  }));
  show(flags, json, () => {
    if (letters.length === 0) return print("No dead letters.");
    const rows = letters.map(({ id, agent, name, payloadJson, error, at }) => [
      id,
      agent,
      name,
      relativeTime(at),
      oneLine(payloadJson, 40),
      oneLine(firstLine(error), 80),
    ]);
    printTable(["ID", "AGENT", "SIGNAL", "WHEN", "PAYLOAD", "ERROR"], rows);
  });
}

export async function redrive(id: string, flags: RemoteFlags): Promise<void> {
  const { delivered } = await (await connect(AgentServiceDefinition, flags)).redriveDeadLetter({ id });
  show(flags, { delivered }, () => delivered && print(`Put ${id} back in its mailbox.`));
  if (!delivered) {
    throw new ChidoriError(
      "WRONG_STATE",
      `The agent of ${id} has finished.`,
      "Revive it with `chidori agents restart`.",
    );
  }
}

export async function drop(id: string, flags: RemoteFlags): Promise<void> {
  await (await connect(AgentServiceDefinition, flags)).dropDeadLetter({ id });
  show(flags, { dropped: id }, () => print(`Dropped ${id}.`));
}
