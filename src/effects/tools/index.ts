// The `tool` effect. The host calls an MCP tool; for a tool file, which is guest code, it only gives leave.
import { isObject } from "../../protocol/json.ts";
import type { EffectContext, EffectGroup } from "../context.ts";
import type { Effect } from "../effect.ts";
import { isAllowed, registryOf } from "./registry.ts";

export function toolEffects(context: EffectContext): EffectGroup {
  const { registry, duties } = registryOf(context);
  const tool: Effect = async (call, host) => {
    const { name, args } = isObject(call.args) ? call.args : { name: null, args: null };
    if (typeof name !== "string" || !isObject(args)) throw new Error("tool: a call needs a name and an object of args");
    const isFile = call.payload === undefined;
    const found = isFile ? undefined : await registry.find(name, host.settings);
    if (isFile ? !isAllowed(name, host.settings) : !found) {
      const files = isObject(call.payload) ? call.payload.toolFiles : undefined;
      throw await registry.unknown(name, Array.isArray(files) ? files.map(String) : [], host.settings);
    }
    await host.authorize(`tool:${name}`, args);
    return { value: found ? await found.server.call(found.tool.name, args, host.signal) : null };
  };
  return { effects: { tool }, ...duties };
}
