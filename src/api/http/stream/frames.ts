// The text of a session's events.
import type { ActorRecord } from "../../../protocol/actor.ts";
import type { Json } from "../../../protocol/json.ts";
import { errorOf, pendingFields, sessionIdOf, sessionStatus } from "../sessions/view.ts";
import { eventIdOf, type Place } from "./event-id.ts";

export function frameText(place: Place, event: string, data: object, attempt: number | undefined): string {
  const payload = attempt === undefined ? data : { ...data, attempt_number: attempt };
  return `id: ${eventIdOf(place)}\nevent: ${event}\ndata: ${JSON.stringify(payload)}\n\n`;
}

/** The data of `done`, and of `paused`, which is the same for a run that waits for a signal. */
export function restOf(run: ActorRecord, output: Json = null): object {
  const id = sessionIdOf(run);
  const status = sessionStatus(run);
  const { pending_seq, pending_prompt, pending_details, pending_approval, ...signal } = pendingFields(run);
  switch (status) {
    case "running":
      return { id, status };
    case "completed":
      return { id, status, output };
    case "awaitingapproval":
      return { id, status: "awaiting_approval", pending_approval };
    case "paused":
      return { id, status, pending_seq, ...(pending_prompt === null ? signal : { pending_prompt, pending_details }) };
    default:
      return { id, status, error: errorOf(run) };
  }
}
