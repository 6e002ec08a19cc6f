// How other programs join in, with any NATS client.
import type { Msg } from "nats";
import type { RunEvent } from "../actor/events.ts";
import type { Control } from "../control/control.ts";
import type { Host } from "../control/host.ts";
import { ChidoriError, messageOf } from "../errors.ts";
import { type ActorRecord, isSettled } from "../protocol/actor.ts";
import { isObject } from "../protocol/json.ts";
import { parseJson } from "../text.ts";
import { CLUSTER_VERSION, type Link } from "./link.ts";

export function servePublicSubjects(host: Host, control: Control, link: Link): void {
  const prefix = link.subject("send", "");

  async function send(message: Msg): Promise<object> {
    try {
      const body = parseJson(message.string(), "The request");
      if (!isObject(body) || typeof body.name !== "string")
        throw new ChidoriError("INVALID", "The request must be {name, payload}.");
      const { name, payload = null, id } = body;
      const target = `agent:${message.subject.slice(prefix.length)}`;
      const from = { kind: "external", id: "nats" };
      return {
        delivered: (await control.send({ target, name, payload, from, id: id == null ? undefined : String(id) }))
          .delivered,
      };
    } catch (error) {
      return { delivered: false, error: messageOf(error) };
    }
  }

  link.connection.subscribe(`${prefix}>`, {
    queue: "chidorid",
    callback: async (error, message) => {
      const answer = error ?? (await send(message));
      if (!error && !link.connection.isClosed()) message.respond(JSON.stringify(answer));
    },
  });

  host.events.subscribe(undefined, (event) => {
    if (event.type !== "commit" || !link.isUp || link.connection.isClosed()) return;
    for (const type of lifecycleOf(event)) publish(type, event.actor);
  });

  function publish(type: string, actor: ActorRecord): void {
    const { id, root: runId, kind, name = null, restarts, error = null, updatedAt } = actor;
    const data = {
      version: CLUSTER_VERSION,
      type,
      id,
      runId,
      kind,
      name,
      restarts,
      error: error?.slice(0, 4096) ?? null,
      node: host.placement.node,
      at: new Date(updatedAt),
    };
    link.connection.publish(link.subject("events", kind, type), JSON.stringify(data));
  }
}

function lifecycleOf({ actor: { status }, was, restarted, entries }: RunEvent & { type: "commit" }): string[] {
  // What comes by a takeover is new to this store, but brings no entries.
  if (was === undefined && entries.length === 0) return [];
  const isNews = was !== status && (isSettled(status) || status === "paused");
  return [...(was === undefined ? ["started"] : []), ...(restarted ? ["restarted"] : []), ...(isNews ? [status] : [])];
}
