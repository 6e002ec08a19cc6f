import { type ActorRecord, isSettled } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";
import type { ActorView } from "./control.ts";
import type { Host } from "./host.ts";

/** `newest` are the entries of the commit that `actor` is from, if the caller has them. */
export function viewOf(
  { store, runtime: { drivers }, placement: { node } }: Host,
  actor: ActorRecord,
  newest?: Entry[],
): ActorView {
  const { status, busy, dueAt, driver, resident } = actor;
  const hasWork = !isSettled(status) && (busy || dueAt !== undefined);
  const isDriven = hasWork && (driver === drivers.me.id || store.driver(driver) !== undefined);
  const view: ActorView = {
    ...actor,
    model: store.objects.settings(actor.settings).model,
    live: busy && isDriven,
    node,
  };
  if (hasWork && !isDriven && !resident && (busy || dueAt === 0)) view.interrupted = true;
  if (status === "completed") {
    view.output = (newest?.findLast((entry) => entry.is === "end") ?? store.end(actor))?.value ?? null;
  } else if (status === "failed" && actor.error?.includes("invalid input:"))
    view.invalidInput = store.end(actor)?.invalidInput;
  return view;
}
