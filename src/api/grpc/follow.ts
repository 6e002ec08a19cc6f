import type { ActorView, Control } from "../../control/control.ts";
import type { PromptEvent } from "../../effects/effect.ts";
import type { FollowRunResponse, PromptEvent as PromptMessage } from "../../gen/chidori/v1/run.ts";
import { type ActorRecord, isSettled } from "../../protocol/actor.ts";
import type { Entry } from "../../protocol/journal.ts";
import { actorsOf } from "../../records/image.ts";
import { RunRecorder } from "../../records/recorder.ts";
import { Cursor, feedOf } from "./feed.ts";
import type { Describe } from "./views.ts";

/** The calls of a run and its descendants so far, and then as they finish, until it has settled. */
export async function* followRun(
  control: Control,
  describe: Describe,
  target: string,
  signal: AbortSignal,
): AsyncIterable<FollowRunResponse> {
  const first = await control.get({ target });
  const { root } = first;
  const feed = feedOf(control, root, signal);
  const recorder = new RunRecorder();
  const cursors = new Map<string, Cursor>();
  let shown: ActorView | undefined;

  function* calls(actor: ActorRecord, position: number, appended: Entry[]): Iterable<FollowRunResponse> {
    const cursor = cursors.get(actor.id) ?? new Cursor();
    cursors.set(actor.id, cursor);
    if (actor.generation < cursor.generation) return;
    const entries = cursor.unseen(position, appended);
    const records = recorder.add({ actor, position: cursor.position - entries.length, entries });
    for (const record of records) yield { callJson: JSON.stringify(record) };
  }

  /** The view is read before the journals, so no call that led to it comes after it. */
  async function* status(): AsyncIterable<FollowRunResponse> {
    const view = await control.get({ target: root });
    if (!shown || view.entries !== cursors.get(root)?.position) {
      for (const { record, entries } of actorsOf(await control.export({ target: root })))
        yield* calls(record, 0, entries);
    }
    if (view.status !== shown?.status || view.since !== shown.since) yield { run: describe(view) };
    shown = view;
  }

  const hasSettled = () => shown !== undefined && isSettled(shown.status);
  yield* status();
  if (hasSettled()) return;
  for await (const event of feed) {
    if (event.type === "prompt") yield { prompt: promptMessage(event.event) };
    else if (event.type === "poll") yield* status();
    else if (event.type === "commit") {
      yield* calls(event.actor, event.position, event.entries);
      if (event.actor.id !== root || event.actor.status === event.was) continue;
      if (event.actor.updatedAt < (shown?.updatedAt ?? 0)) continue;
      shown = isSettled(event.actor.status)
        ? await control.get({ target: root })
        : { ...event.actor, model: first.model, node: first.node, live: event.actor.status === "running" };
      yield { run: describe(shown) };
    }
    if (hasSettled()) return;
  }
}

const promptMessage = (event: PromptEvent): PromptMessage => ({
  type: event.type,
  streamId: event.stream_id,
  seq: event.seq,
  model: event.type === "prompt_start" ? event.model : undefined,
  delta: event.type === "prompt_delta" ? event.delta : undefined,
  error: event.type === "prompt_end" ? (event.error ?? undefined) : undefined,
});
