// The routes of detached agents.
import type { ActorView, Control } from "../../control/control.ts";
import { agentOutcome } from "../../protocol/outcome.ts";
import { isoTime } from "../../records/manifest.ts";
import { readFields, signalName } from "./body.ts";
import { ok, type Routes } from "./router.ts";

const SENDER = { kind: "external", id: "http" };
const PAGE_SIZE = 500;
/** How long a stop lets calls in flight go on. It leaves the answer time to arrive within a minute. */
const STOP_GRACE_MS = 55_000;

/** The control service's name for a detached agent. */
export const agentTarget = (name: string): string => `agent:${name}`;

export function detachedRoutes(control: Control): Routes {
  async function entryOf(agent: ActorView) {
    const { name, runId: run_id, status, restarts, output, error, waitingFor, deadline } = agentOutcome(agent);
    const descriptor = {
      name,
      run_id,
      source: agent.source,
      input: await control.input({ target: run_id }),
      status,
      restart: agent.restart.mode,
      max_restarts: agent.restart.maxRestarts,
      backoff_ms: agent.restart.backoffMs,
      restarts,
      model: agent.model,
      listen: waitingFor && { names: waitingFor, deadline },
      output,
      error,
      created_at: isoTime(agent.createdAt),
      updated_at: isoTime(agent.updatedAt),
    };
    return { name, run_id, descriptor };
  }

  return {
    "/agents/detached": {
      async GET() {
        const agents = [];
        let after: string | undefined;
        do {
          const page = await control.list({ kinds: ["agent"], after, limit: PAGE_SIZE });
          agents.push(...(await Promise.all(page.items.map(entryOf))));
          after = page.next;
          // A long list must not hold other requests up.
          await new Promise(setImmediate);
        } while (after !== undefined);
        return ok({ agents });
      },
    },

    "/agents/detached/*/send": {
      async POST({ request, param }) {
        const fields = await readFields(request);
        const message = { name: signalName(fields), payload: fields.json("payload"), from: SENDER };
        const { delivered } = await control.send({ target: agentTarget(param), ...message });
        return ok({ delivered });
      },
    },

    "/agents/detached/*/stop": {
      POST: async ({ param }) =>
        ok(agentOutcome(await control.stop({ target: agentTarget(param), graceMs: STOP_GRACE_MS }))),
    },

    "/agents/detached/*": {
      async GET({ param }) {
        const agent = await control.get({ target: agentTarget(param) });
        return ok({ ...agentOutcome(agent), live: agent.live });
      },
    },
  };
}
