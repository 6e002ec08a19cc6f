// An event id holds two positions. The frame's index finds it in a feed that is still in memory. The count of each
// actor's records finds it in the journals, after the feed is gone or the daemon has restarted.
import { Refusal } from "../refusal.ts";

/** Keeps ids short. A client that catches up from the journals gets the records of later actors again. */
const COUNTED_ACTORS = 256;

/** How many records each actor had made, by its ordinal. */
export type Counts = number[];

export interface Place {
  /** Names the feed, and is empty for an event read from the journals. */
  feed: string;
  /** The index of the feed's next frame. */
  next: number;
  counts: Counts;
  /** The event was the `done` of a session that had ended. */
  final?: boolean;
}

export const eventIdOf = ({ feed, next, counts, final }: Place): string =>
  `${feed}.${next}.${counts.slice(0, COUNTED_ACTORS).join("_")}${final ? ".end" : ""}`;

export function placeOf(eventId: string): Place {
  const [, feed, next, counts = "", final] = /^([\w-]*)\.(\d{1,15})\.([\d_]*)(\.end)?$/.exec(eventId) ?? [];
  if (feed === undefined) throw new Refusal(400, "Last-Event-ID is not the id of an event from this server.");
  return { feed, next: Number(next), counts: counts.split("_").map(Number), final: final !== undefined };
}
