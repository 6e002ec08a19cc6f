import { isSettled } from "../../../protocol/actor.ts";
import type { Json } from "../../../protocol/json.ts";
import type { ActorRow } from "../../shapes.ts";
import { act } from "../server.ts";
import { Confirm } from "./forms.tsx";

/** What can be done to an actor in its present state. */
export function ActorActions({ actor }: { actor: ActorRow }) {
  const { id: target, label, kind, status } = actor;
  if (isSettled(status)) {
    if (kind === "run" || kind === "actor") return null;
    const finished = status === "completed";
    return (
      <Confirm
        label="Restart"
        title={`Restart ${label}`}
        action={({ clean }) => act("restart", { target, clean: finished || clean !== undefined })}
      >
        <p>{finished ? "It starts again from its input." : "It comes back with its history and its unread mail."}</p>
        {!finished && (
          <label class="check">
            <input type="checkbox" name="clean" /> Start from its input instead
          </label>
        )}
      </Confirm>
    );
  }
  const awaited = actor.waits.flatMap(({ names = [] }) => names).filter((name) => !name.startsWith("__chidori."));
  return (
    <>
      {kind !== "supervisor" && (
        <Confirm
          label="Send"
          title={`Send a message to ${label}`}
          action={async ({ name = "", payload = "" }) => act("send", { target, name, payload: payloadOf(payload) })}
        >
          <label>
            Name
            <input name="name" list="awaited" placeholder={awaited[0]} autocomplete="off" required />
          </label>
          <datalist id="awaited">
            {awaited.map((name) => (
              <option key={name} value={name} />
            ))}
          </datalist>
          <label>
            Payload, as JSON
            <textarea name="payload" rows={5} placeholder="null" spellcheck={false} />
          </label>
        </Confirm>
      )}
      <Confirm label="Stop" title={`Stop ${label}`} dangerous action={() => act("stop", { target })}>
        <p>It and its descendants stop. Calls in flight get a few seconds to finish.</p>
      </Confirm>
    </>
  );
}

function payloadOf(text: string): Json {
  try {
    return text.trim() === "" ? null : JSON.parse(text);
  } catch {
    throw new Error("The payload is not JSON. Put quotes around plain text.");
  }
}
