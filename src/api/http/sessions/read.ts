// The routes that look at sessions.
import { holdingsWithAgents } from "../../../control/holdings.ts";
import { beginOf } from "../../../records/image.ts";
import { recordsOf, rootOf, snapshotManifestOf } from "../../../records/index.ts";
import { ok, type Routes } from "../router.ts";
import type { SessionContext } from "./context.ts";
import { pendingFields, sessionIdOf, sessionStatus, sessionSummary, sessionTarget, sessionView } from "./view.ts";

const LISTED_SESSIONS = 200;

export function readRoutes({ control, streams, agentFiles }: SessionContext): Routes {
  async function exported(id: string) {
    const image = await control.export({ target: sessionTarget(id) });
    const { record, entries } = rootOf(image);
    return { image, record, entries, ids: { id: sessionIdOf(record), run_id: record.id } };
  }

  return {
    "/agents": { GET: async () => ok({ agents: await agentFiles.list() }) },

    "/sessions": {
      async GET() {
        const { items } = await control.list({ kinds: ["run"], sessions: true, limit: LISTED_SESSIONS });
        return ok({ sessions: items.map(sessionSummary) });
      },
    },

    "/sessions/*": {
      GET: async ({ param }) => ok(await sessionView(control, await control.get({ target: sessionTarget(param) }))),
    },

    "/sessions/*/checkpoint": {
      async GET({ param }) {
        const { image, record, entries, ids } = await exported(param);
        return ok({
          ...ids,
          status: sessionStatus(record),
          input: beginOf(entries)?.input ?? null,
          call_log: recordsOf(image),
          snapshot_manifest: snapshotManifestOf(image),
        });
      },
    },

    "/sessions/*/snapshot": {
      async GET({ param }) {
        const { image, ids } = await exported(param);
        return ok({ ...ids, snapshot_manifest: snapshotManifestOf(image) });
      },
    },

    "/sessions/*/holdings": {
      async GET({ param }) {
        const { image, record, ids } = await exported(param);
        const { pending_prompt, pending_signal_names, pending_signal_deadline } = pendingFields(record);
        const status = sessionStatus(record);
        return ok({
          ...(await holdingsWithAgents(control, image)),
          session: { id: ids.id, status, pending_prompt, pending_signal_names, pending_signal_deadline },
        });
      },
    },

    "/sessions/*/stream": {
      async GET({ request, response, param }) {
        const { id } = await control.get({ target: sessionTarget(param) });
        await streams.attach(id, request.headers["last-event-id"]?.toString(), response);
        return undefined;
      },
    },
  };
}
