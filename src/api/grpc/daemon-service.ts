import { resolve } from "node:path";
import type { Control } from "../../control/control.ts";
import type { DaemonServiceDefinition } from "../../gen/chidori/v1/daemon.ts";
import { invalid, required } from "./requests.ts";
import type { Rpcs } from "./rpc.ts";
import { watch } from "./watch.ts";

export const daemonService = (control: Control, dir: string): Rpcs<typeof DaemonServiceDefinition> => ({
  getTree: async ({ target, limit }) => ({ root: await control.tree({ target, limit }) }),

  watchTree: ({ target, limit }, signal) =>
    watch(async () => ({ root: await control.tree({ target, limit }) }), signal),

  listNodes: async () => ({ nodes: await control.nodes() }),

  drainNode: async ({ node }) => ({ nodes: await control.drain({ node: required(node, "node") }) }),

  async backup(request) {
    const path = resolve(dir, required(request.path, "path"));
    await control.backup({ path });
    return { path };
  },

  async collectGarbage({ olderThanMs }) {
    if (olderThanMs === undefined) throw invalid("older_than_ms is required.");
    return control.gc({ olderThanMs });
  },
});
