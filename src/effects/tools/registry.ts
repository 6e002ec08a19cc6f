// The tools that are called by name: those of the process's MCP servers, beside each run's tool files.
import { ChidoriError } from "../../errors.ts";
import type { ToolSpec } from "../../protocol/models.ts";
import type { Settings } from "../../protocol/settings.ts";
import type { EffectContext, EffectGroup } from "../context.ts";
import { readMcpConfig } from "./mcp-config.ts";
import { McpServer } from "./mcp-server.ts";

export const isAllowed = (name: string, settings: Settings): boolean => settings.tools?.includes(name) ?? true;

const qualified = (server: McpServer, tool: ToolSpec): string => `${server.id}__${tool.name}`;

class Registry {
  readonly #context: EffectContext;
  #servers: McpServer[] | undefined;

  constructor(context: EffectContext) {
    this.#context = context;
  }

  /** Starts only the servers whose tool this could be. */
  async find(name: string, settings: Settings): Promise<{ server: McpServer; tool: ToolSpec } | undefined> {
    if (!isAllowed(name, settings)) return undefined;
    for (const server of this.#all().filter(({ id }) => name.startsWith(`${id}__`))) {
      const tool = (await server.tools()).find((candidate) => qualified(server, candidate) === name);
      if (tool) return { server, tool };
    }
    return undefined;
  }

  /** Puts the spec of each named tool in place of its name. */
  async describe(tools: (ToolSpec | string)[], files: ToolSpec[], settings: Settings): Promise<ToolSpec[]> {
    const named = async (name: string): Promise<ToolSpec> => {
      const file = files.find((spec) => spec.name === name && isAllowed(name, settings));
      const spec = file ?? (await this.find(name, settings))?.tool;
      if (spec) return { ...spec, name };
      const fileNames = files.map((other) => other.name);
      throw await this.unknown(name, fileNames, settings);
    };
    return Promise.all(tools.map((tool) => (typeof tool === "string" ? named(tool) : tool)));
  }

  /** The error for a name that is not here, which lists those that are. */
  async unknown(name: string, files: string[], settings: Settings): Promise<ChidoriError> {
    const servers = this.#all();
    const served = await Promise.all(
      servers.map(async (server) => (await server.tools()).map((tool) => qualified(server, tool))),
    );
    const names = [...files, ...served.flat()].filter((other) => isAllowed(other, settings)).sort();
    const hint = "A defineTool() handle is not in the registry: pass the handle itself in `tools`, or call its run().";
    const list = names.length > 0 ? `Available tools: ${names.join(", ")}.` : `No tools are available. ${hint}`;
    const skipped = servers.flatMap((server) => server.failure ?? []);
    return new ChidoriError("NOT_FOUND", `Unknown tool: ${name}.`, [list, ...skipped].join(" "));
  }

  parts(): { name: string; status: string; restarts: number }[] {
    return (this.#servers ?? []).map(({ id, status, restarts }) => ({ name: `mcp:${id}`, status, restarts }));
  }

  async close(): Promise<void> {
    await Promise.all((this.#servers ?? []).map((server) => server.close()));
  }

  #all(): McpServer[] {
    const context = this.#context;
    this.#servers ??= readMcpConfig(context).map((config) => new McpServer(config, context));
    return this.#servers;
  }
}

const registries = new WeakMap<EffectContext, Registry>();

/**
 * Prompts and tool calls share one registry, and so one process for each server. Whichever group loads first gets
 * the `duties` of showing and closing the servers.
 */
export function registryOf(context: EffectContext): { registry: Registry; duties?: Omit<EffectGroup, "effects"> } {
  const known = registries.get(context);
  if (known) return { registry: known };
  const registry = new Registry(context);
  registries.set(context, registry);
  return { registry, duties: { parts: () => registry.parts(), close: () => registry.close() } };
}
