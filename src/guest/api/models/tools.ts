// Tools that are the agent's own code (handles), and calls to the registry (tool files and MCP).
import { isObject, type Json, type JsonObject } from "../../../protocol/json.ts";
import type { ToolPayload, ToolSpec } from "../../../protocol/models.ts";
import type { ModuleRef } from "../../../protocol/program.ts";
import type { Scope } from "../../scope.ts";
import type { DefineTool, ToolDefinition, ToolHandle } from "../../types/models.ts";

/** A handle, or the name of a registry tool. */
export type Tool = ToolHandle | string;

export const nameOf = (tool: Tool): string => (typeof tool === "string" ? tool : tool.name);

const specOf = ({ name, description, parameters }: ToolDefinition): ToolSpec => ({
  name,
  description: description ?? "",
  parameters: (parameters ?? { type: "object", properties: {} }) as JsonObject,
});

export const describeTool = (tool: Tool): ToolSpec | string => (typeof tool === "string" ? tool : specOf(tool));

// Every run shares this function, so none may leave anything on it.
export const defineTool = Object.freeze<DefineTool>((definition) => {
  if (typeof definition?.name !== "string" || definition.name === "") {
    throw new TypeError("defineTool: `name` must be a non-empty string");
  }
  if (typeof definition.run !== "function") {
    throw new TypeError(`defineTool: \`run\` of ${definition.name} must be a function`);
  }
  return Object.freeze({ __chidoriTool: true, ...specOf(definition), run: definition.run });
});

/** `tools` with those of `added`, which take the place of any with the same name. */
export function withTools(tools: readonly Tool[], added: unknown): Tool[] {
  const isTool = (tool: Tool | undefined) => typeof tool === "string" || tool?.__chidoriTool === true;
  if (!Array.isArray(added) || !added.every(isTool)) {
    throw new TypeError("`tools` must be a list of defineTool() handles and registry tool names");
  }
  return [...new Map([...tools, ...added].map((tool) => [nameOf(tool), tool])).values()];
}

type ToolFiles = Map<string, { ref: ModuleRef; spec: ToolSpec }>;

const toolFilesOfRun = (): { loading?: Promise<ToolFiles> } => ({});

/** The run's tool files by tool name. They are evaluated when first needed, once in a run. */
export function toolFiles(scope: Scope): Promise<ToolFiles> {
  const state = scope.perRun(toolFilesOfRun);
  state.loading ??= loadToolFiles(scope);
  return state.loading;
}

async function loadToolFiles(scope: Scope): Promise<ToolFiles> {
  const files: ToolFiles = new Map();
  for (const ref of scope.toolFiles) {
    const { tool, run } = (await scope.load(ref)).exports;
    if (!isObject(tool) || typeof tool.name !== "string" || typeof run !== "function") continue;
    const other = files.get(tool.name)?.ref;
    if (other) throw new Error(`The tool ${tool.name} is defined twice: in ${pathOf(other)} and ${pathOf(ref)}`);
    files.set(tool.name, { ref, spec: specOf(tool as JsonObject & { name: string }) });
  }
  return files;
}

const pathOf = (ref: ModuleRef): string => ref.slice(ref.indexOf(":") + 1);

export async function callTool(scope: Scope, name: string, args: unknown = {}): Promise<Json> {
  if (typeof name !== "string") throw new TypeError("chidori.tool: the name must be a string");
  if (!isObject(args)) throw new TypeError(`chidori.tool: the args of ${name} must be an object`);
  // The tool sees what the policy was shown, whatever its caller does to `args` meanwhile.
  const call: { name: string; args: JsonObject } = JSON.parse(JSON.stringify({ name, args }));
  const files = scope.toolFiles.length > 0 ? await toolFiles(scope) : undefined;
  const file = files?.get(name);
  if (!file)
    return scope.call("tool", call, { payload: (): ToolPayload => ({ toolFiles: [...(files?.keys() ?? [])] }) });
  return scope.enclose("tool", call, async (load) => {
    const { exports, chidori } = await load(file.ref);
    return (exports.run as (args: JsonObject, chidori: unknown) => unknown)(call.args, chidori);
  });
}
