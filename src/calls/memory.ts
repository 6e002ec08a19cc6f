import type { StoreCall } from "../actor/store-call.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import type { Tx } from "../store/tx.ts";
import { invalid, optionalText, shown, text } from "./args.ts";

export const namespaceOf = (args: JsonObject): string => optionalText(args.namespace, "memory: namespace") || "default";

export function applyMemory(tx: Tx, args: JsonObject): Json {
  const namespace = namespaceOf(args);
  const key = (): string => text(args.key, `memory.${args.action}: the key`);
  switch (args.action) {
    case "get":
      return tx.memory(namespace, key())?.value ?? null;
    case "set":
      tx.setMemory(namespace, key(), args.value ?? null);
      return null;
    case "delete": {
      const existed = tx.memory(namespace, key()) !== undefined;
      tx.setMemory(namespace, key(), undefined);
      return existed;
    }
    case "list":
      return tx.memories(namespace, optionalText(args.prefix, "memory.list: prefix") ?? "");
    case "clear":
      for (const entry of tx.memories(namespace, "")) tx.setMemory(namespace, entry.key, undefined);
      return null;
    default:
      throw invalid(`memory has no action ${shown(args.action)}`);
  }
}

export const memory: StoreCall = { start: (args, { tx }) => ({ value: applyMemory(tx, args) }) };
