import type { RunEvent } from "../../../actor/events.ts";
import type { Control, StartRequest } from "../../../control/control.ts";
import { type ActorRecord, isSettled } from "../../../protocol/actor.ts";
import { isIdle, signalWait } from "../../../protocol/outcome.ts";
import { Recorder, RunRecorder } from "../../../records/index.ts";
import type { Release } from "../../admission.ts";
import { sessionStatus } from "../sessions/view.ts";
import { Backlog, type BacklogTotal, type Frame } from "./backlog.ts";
import type { Counts } from "./event-id.ts";
import { frameText, restOf } from "./frames.ts";

/** The events of a session that is being streamed. It is written once, however many clients follow it, or none. */
export class Feed {
  /** Tells this feed's frame indexes from those of another process. */
  readonly name = crypto.randomUUID().slice(0, 8);
  readonly runId: string;
  readonly backlog: Backlog;
  /** The records that the session was started with. They are replayed, so they are no events. */
  readonly origin: Counts;
  /** Each is called when there is a new frame, or the feed has ended. */
  readonly followers = new Set<() => void>();
  /** No frame will be added. */
  ended = false;

  readonly #control: Control;
  readonly #attempt: number | undefined;
  readonly #onEnd: () => void;
  readonly #unsubscribe: () => void;
  readonly #counts: Counts = [];
  #recorder = new RunRecorder();
  #slots: Release[] = [];
  #announcedSeq: number | undefined;

  constructor(control: Control, start: StartRequest & { runId: string }, total: BacklogTotal, onEnd: () => void) {
    this.runId = start.runId;
    this.origin = [new Recorder().take(start.journal ?? []).length];
    this.backlog = new Backlog(total, this.origin);
    this.#control = control;
    this.#attempt = start.session?.attempt;
    this.#onEnd = onEnd;
    this.#unsubscribe = control.subscribe(start.runId, (event) => this.#hear(event));
  }

  /** Whether a request has set the run going, and it has not paused since. */
  get executing(): boolean {
    return this.#slots.length > 0;
  }

  /** Keeps an admission slot until the run next pauses or ends. */
  holdSlot(release: Release): void {
    if (this.ended) release();
    else this.#slots.push(release);
  }

  end(): void {
    if (this.ended) return;
    this.ended = true;
    this.#unsubscribe();
    this.#releaseSlots();
    this.#recorder = new RunRecorder();
    this.#onEnd();
    for (const wake of this.followers) wake();
  }

  #hear(event: RunEvent): void {
    if (event.type === "prompt") {
      const { type, ...data } = event.event;
      this.#add(type, data);
    } else if (event.type === "commit") {
      this.#addCalls(event);
      const { actor, position, entries } = event;
      // A commit that begins the journal afresh comes as several events, and the status is that after the last.
      if (actor.id === this.runId && position + entries.length === actor.entries) this.#followStatus(actor);
    }
  }

  #addCalls(commit: RunEvent & { type: "commit" }): void {
    const { ordinal } = commit.actor;
    if (commit.position === 0 && commit.entries.length > 0) {
      // What a journal begins with is replayed.
      this.#counts[ordinal] = this.#recorder.add(commit).length;
      if (this.#counts[ordinal]) this.origin[ordinal] = this.#counts[ordinal];
      return;
    }
    for (const record of this.#recorder.add(commit)) {
      const nth = (this.#counts[ordinal] ?? 0) + 1;
      this.#counts[ordinal] = nth;
      this.#add("call", record, { record: { ordinal, nth } });
    }
  }

  #followStatus(run: ActorRecord): void {
    if (!isSettled(run.status) && (!isIdle(run) || sessionStatus(run) === "running")) return;
    const wait = run.status === "waiting" ? signalWait(run) : undefined;
    if (wait) {
      this.#releaseSlots();
      if (wait.seq !== this.#announcedSeq) this.#add("paused", restOf(run));
      this.#announcedSeq = wait.seq;
    } else if (run.status === "completed") {
      this.#unsubscribe();
      this.#control.get({ target: run.id }).then(
        ({ output }) => this.#finish(restOf(run, output), true),
        () => this.end(),
      );
    } else {
      this.#finish(restOf(run), isSettled(run.status));
    }
  }

  #finish(data: object, final: boolean): void {
    if (!this.ended) this.#add("done", data, { final });
    this.end();
  }

  #add(event: string, data: object, { record, final }: Pick<Frame, "record"> & { final?: boolean } = {}): void {
    const place = { feed: this.name, next: this.backlog.next + 1, counts: this.#counts, final };
    this.backlog.push({ text: frameText(place, event, data, this.#attempt), record });
    for (const wake of this.followers) wake();
  }

  #releaseSlots(): void {
    for (const release of this.#slots.splice(0)) release();
  }
}
