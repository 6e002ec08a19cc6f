// Sending a session's events to one client, at that client's pace.
import type { Control } from "../../../control/control.ts";
import { isSettled, type RunImage } from "../../../protocol/actor.ts";
import { actorsOf, endOf } from "../../../records/image.ts";
import { RunRecorder, rootOf } from "../../../records/index.ts";
import type { Connection } from "./connection.ts";
import type { Counts, Place } from "./event-id.ts";
import type { Feed } from "./feed.ts";
import { frameText, restOf } from "./frames.ts";

/** Sends what follows `place` until the feed ends. A client that is behind the backlog catches up from the journals. */
export async function followFeed(control: Control, feed: Feed, place: Place, client: Connection): Promise<void> {
  const { backlog } = feed;
  feed.followers.add(client.wake);
  try {
    while (client.open) {
      const frame = backlog.at(place.next);
      if (frame) {
        place.next++;
        if (frame.record) place.counts[frame.record.ordinal] = frame.record.nth;
        await client.write(frame.text);
      } else if (place.next < backlog.first) {
        const { first } = backlog;
        const dropped = [...backlog.dropped];
        await sendRecords(await control.export({ target: feed.runId }), place, client, dropped);
        place.next = first;
      } else if (feed.ended) {
        return;
      } else {
        await client.sleep();
      }
    }
  } finally {
    feed.followers.delete(client.wake);
  }
}

/** Sends the records that follow `place`, and then the session's state. */
export async function sendStored(image: RunImage, place: Place, client: Connection): Promise<void> {
  const { record: run, entries } = rootOf(image);
  const final = isSettled(run.status);
  const sent = await sendRecords(image, place, client);
  if (final && place.final && sent === 0) return;
  await client.write(frameText({ ...place, final }, "done", restOf(run, endOf(entries)?.value), run.session?.attempt));
}

/** Each actor's records go in the order in which they finished, as they do live, so a count is a position. */
async function sendRecords(image: RunImage, place: Place, client: Connection, upTo?: Counts): Promise<number> {
  const attempt = rootOf(image).record.session?.attempt;
  const recorder = new RunRecorder();
  let sent = 0;
  for (const { record: actor, entries } of actorsOf(image)) {
    const { ordinal } = actor;
    const from = place.counts[ordinal] ?? 0;
    const records = recorder.add({ actor, position: 0, entries }).slice(from, upTo && (upTo[ordinal] ?? 0));
    for (const [index, record] of records.entries()) {
      if (!client.open) return sent;
      place.counts[ordinal] = from + index + 1;
      await client.write(frameText({ ...place, final: false }, "call", record, attempt));
      sent++;
    }
  }
  return sent;
}
