import type { ServerResponse } from "node:http";
import type { Control, StartRequest } from "../../../control/control.ts";
import type { Release } from "../../admission.ts";
import { Connection } from "./connection.ts";
import { type Place, placeOf } from "./event-id.ts";
import { Feed } from "./feed.ts";
import { followFeed, sendStored } from "./follow.ts";

/** A feed that is paused or over, and that nobody follows, is kept for one to two of these, for clients to return. */
const SWEEP_MS = 60_000;
const MAX_ENDED_FEEDS = 1024;

/** A server's event streams: the sessions being streamed, and the clients that listen. */
export class Streams {
  readonly #control: Control;
  readonly #live = new Map<string, Feed>();
  /** Oldest first. */
  readonly #ended = new Map<string, Feed>();
  readonly #clients = new Set<Connection>();
  readonly #total = { characters: 0 };
  readonly #sweeper = setInterval(() => this.#sweep(), SWEEP_MS).unref();
  #unusedAtLastSweep = new Set<Feed>();

  constructor(control: Control) {
    this.#control = control;
  }

  /** The feed of a session that is being streamed. */
  feedOf(runId: string): Feed | undefined {
    return this.#live.get(runId);
  }

  /** Starts a session and streams it. A refusal is thrown before anything is written to `response`. */
  async start(request: StartRequest & { runId: string }, slot: Release, response: ServerResponse): Promise<void> {
    const feed: Feed = new Feed(this.#control, request, this.#total, () => this.#keepEnded(feed));
    feed.holdSlot(slot);
    this.#live.set(feed.runId, feed);
    try {
      await this.#control.start({ ...request, until: "accepted" });
    } catch (error) {
      feed.end();
      throw error;
    }
    await this.#follow(feed, undefined, response);
  }

  async attach(runId: string, lastEventId: string | undefined, response: ServerResponse): Promise<void> {
    const place = lastEventId ? placeOf(lastEventId) : undefined;
    const live = this.#live.get(runId);
    if (live) return this.#follow(live, place, response);
    const ended = this.#ended.get(runId);
    if (ended && place?.feed === ended.name && place.next < ended.backlog.next) {
      return this.#follow(ended, place, response);
    }
    const image = await this.#control.export({ target: runId });
    return this.serve(response, (client) => sendStored(image, { counts: [], ...place, feed: "", next: 0 }, client));
  }

  /** Answers with an event stream that lasts as long as `send`. */
  async serve(response: ServerResponse, send: (client: Connection) => Promise<void>): Promise<void> {
    const client = new Connection(response);
    this.#clients.add(client);
    try {
      await send(client);
      client.end();
    } finally {
      this.#clients.delete(client);
    }
  }

  close(): void {
    clearInterval(this.#sweeper);
    for (const client of this.#clients) client.cut();
    for (const feed of this.#live.values()) feed.end();
  }

  #follow(feed: Feed, place: Place | undefined, response: ServerResponse): Promise<void> {
    this.#unusedAtLastSweep.delete(feed);
    const from = place?.feed === feed.name ? place : { feed: feed.name, next: 0, counts: [...feed.origin] };
    return this.serve(response, (client) => followFeed(this.#control, feed, from, client));
  }

  #keepEnded(feed: Feed): void {
    this.#live.delete(feed.runId);
    this.#ended.set(feed.runId, feed);
    for (const oldest of this.#ended.values()) {
      if (this.#ended.size <= MAX_ENDED_FEEDS && !feed.backlog.crowded) break;
      this.#forget(oldest);
    }
  }

  #forget(feed: Feed): void {
    feed.end();
    this.#ended.delete(feed.runId);
    feed.backlog.retire();
  }

  #sweep(): void {
    const feeds = [...this.#live.values(), ...this.#ended.values()];
    const unused = feeds.filter((feed) => feed.followers.size === 0 && !feed.executing);
    for (const feed of unused) if (this.#unusedAtLastSweep.has(feed)) this.#forget(feed);
    this.#unusedAtLastSweep = new Set(unused.filter((feed) => !this.#unusedAtLastSweep.has(feed)));
  }
}
