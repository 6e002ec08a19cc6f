import { ChidoriError } from "../../errors.ts";
import { isObject, type Json } from "../../protocol/json.ts";
import { readJson } from "../../text.ts";
import type { EffectContext } from "../context.ts";

export type McpConfig = { id: string } & (
  | { transport: "stdio"; command: string; args: string[]; env: Record<string, string> }
  | { transport: "http"; url: URL; authToken: string | undefined }
);

/** The enabled servers of `CHIDORI_MCP_CONFIG`. A misconfigured one is skipped with a warning. */
export function readMcpConfig({ env, warn }: EffectContext): McpConfig[] {
  const path = env.CHIDORI_MCP_CONFIG;
  if (!path) return [];
  const file = readJson(path);
  if (!isObject(file) || !isObject(file.servers)) {
    throw new ChidoriError("INVALID", `${path} (CHIDORI_MCP_CONFIG) must hold { "servers": { "<id>": { ... } } }.`);
  }
  return Object.entries(file.servers).flatMap(([id, entry]) => {
    if (isObject(entry) && entry.enabled === false) return [];
    const config = parseServer(id, entry);
    if (typeof config !== "string") return [config];
    warn(`MCP server ${id} is skipped: in ${path}, ${config}.`);
    return [];
  });
}

const isText = (value: Json): value is string => typeof value === "string";

/** The server, or what is wrong with it. */
function parseServer(id: string, entry: Json): McpConfig | string {
  if (!isObject(entry)) return "it must be an object";
  const { enabled = true, transport = "stdio", command, args = [], env = {}, url, authToken } = entry;
  if (enabled !== true) return "`enabled` must be true or false";
  if (transport === "http") {
    const parsed = typeof url === "string" ? URL.parse(url) : null;
    if (!parsed || !/^https?:$/.test(parsed.protocol)) return "it needs a `url` that starts with http:// or https://";
    if (authToken !== undefined && !isText(authToken)) return "`authToken` must be a string";
    return { id, transport, url: parsed, authToken };
  }
  if (transport !== "stdio") return '`transport` must be "stdio" or "http"';
  if (typeof command !== "string" || command === "") return 'it needs a `command`, or "transport": "http"';
  if (!Array.isArray(args) || !args.every(isText)) return "`args` must be a list of strings";
  if (!isObject(env) || !Object.values(env).every(isText)) return "`env` must map names to strings";
  return { id, transport, command, args, env: env as Record<string, string> };
}
