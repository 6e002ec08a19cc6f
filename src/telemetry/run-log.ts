// What the daemon's log says about runs. Only trouble is said at the default level, so a busy daemon is a quiet one.
import type { RunEvent } from "../actor/events.ts";
import { type ActorRecord, pidOf } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";
import type { Log } from "./log.ts";

export function logRuns(log: Log, verbose: boolean): (event: RunEvent) => void {
  return (event) => {
    const { actor } = event;
    if (event.type === "warning") log("warn", event.text, about(actor));
    if (event.type !== "commit") return;

    for (const entry of event.entries) {
      if (entry.is === "end" && entry.error !== undefined) {
        log("warn", `${actor.kind} crashed`, { ...about(actor), error: entry.error, restarts: actor.restarts });
      } else if (verbose) {
        logDetail(log, actor, entry);
      }
    }
    if (actor.status === event.was) return;
    if (actor.status === "failed" && (actor.kind === "agent" || actor.kind === "supervisor")) {
      log("error", `${actor.kind} failed, and stays down until it is restarted`, {
        ...about(actor),
        error: actor.error,
      });
    } else if (verbose) {
      log("debug", `${actor.kind} ${actor.status}`, about(actor));
    }
  };
}

function logDetail(log: Log, actor: ActorRecord, entry: Entry): void {
  if (entry.is === "print" || entry.is === "note") log("debug", entry.text, about(actor));
  if (entry.is !== "call") return;
  log("debug", `call ${entry.fn}`, {
    ...about(actor),
    seq: entry.seq,
    ...(entry.fn === "log" && { args: entry.args }),
  });
}

const about = (actor: ActorRecord) => ({
  runId: actor.root,
  agent: actor.name ?? actor.source,
  ...(actor.id !== actor.root && { actor: pidOf(actor) }),
});
