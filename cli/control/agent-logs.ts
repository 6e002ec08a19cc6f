import { AgentServiceDefinition, type LogLine } from "../../src/gen/chidori/v1/agent.ts";
import { oneLine, paint, print, printJson, type Style } from "../support/output.ts";
import { connect, type RemoteFlags, UNTIL_EXIT } from "./remote.ts";

const LEVEL_STYLES: Record<string, Style> = { warn: "yellow", error: "red" };

/** With `--json` it prints one array, or while following one object a line. */
export async function logs(target: string, flags: RemoteFlags & { follow?: boolean }): Promise<void> {
  const { follow = false, json } = flags;
  const agents = await connect(AgentServiceDefinition, flags);
  const all: object[] = [];
  for await (const { lines } of agents.streamLogs({ target, follow }, UNTIL_EXIT)) {
    if (json && !follow) for (const line of lines) all.push(lineJson(line));
    else print(lines.map((line) => (json ? JSON.stringify(lineJson(line)) : lineText(line))).join("\n"));
  }
  if (json && !follow) printJson(all);
}

const lineJson = ({ fieldsJson, ...line }: LogLine) => ({ ...line, fields: JSON.parse(fieldsJson ?? "null") });

function lineText({ at = "", source, level, text, fieldsJson }: LogLine): string {
  const tag = paint(LEVEL_STYLES[level] ?? "dim", (level === "info" ? source : level).padEnd("lifecycle".length));
  const body = (fieldsJson ? `${text} ${fieldsJson}` : text).split("\n").map((line) => oneLine(line));
  return `${paint("dim", at)} ${tag} ${body.join("\n  ")}`;
}
