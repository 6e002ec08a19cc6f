import { type ActorRecord, pidOf, type RunImage, runSeq } from "../protocol/actor.ts";
import type { Call, Entry, Rewind } from "../protocol/journal.ts";
import { actorsOf } from "./image.ts";
import { type CallRecord, type FinishedCall, type Owner, type Placed, ROOT, recordOf } from "./record.ts";

interface Line {
  placed: Placed;
  /** Replay needs it, and no record of its own will hold it (or not until its body has returned). */
  context?: boolean;
  finishes?: FinishedCall;
}

/** Pairs the calls in one actor's journal with their outcomes, as the entries arrive. */
export class Recorder {
  readonly owner: Owner;
  #standing: Line[] = [];
  /** By the position of the call. */
  readonly #abandoned = new Map<number, FinishedCall>();
  readonly #calls = new Map<number, { call: Placed<Call>; context: Placed[]; finished: boolean }>();
  #length = 0;

  constructor(owner: Owner = ROOT) {
    this.owner = owner;
  }

  /** How many entries it has been given. */
  get length(): number {
    return this.#length;
  }

  /** Takes the journal's next entries, and returns the records of the calls that they finish, in that order. */
  add(entries: readonly Entry[]): CallRecord[] {
    return this.take(entries).map((finished) => recordOf(finished, this.owner));
  }

  /** As `add`, without the cost of making records. */
  take(entries: readonly Entry[]): FinishedCall[] {
    return entries.flatMap((entry) => this.#take(entry, this.#length++) ?? []);
  }

  /** The finished calls that still stand, by `seq`. The last also carries the timer firings that followed it. */
  finished(): FinishedCall[] {
    const calls = this.#standing.flatMap((line) => line.finishes ?? []).sort((a, b) => a.call[1].seq - b.call[1].seq);
    const last = calls.pop();
    if (last) calls.push({ ...last, context: [...last.context, ...this.#contextSince((line) => !!line.finishes)] });
    return calls;
  }

  /** The calls that finished and were then wound back. */
  abandoned(): readonly FinishedCall[] {
    return [...this.#abandoned.values()];
  }

  /** The calls that have been made and have not finished. */
  pending(): Call[] {
    return [...this.#calls.values()].filter(({ finished }) => !finished).map(({ call }) => call[1]);
  }

  #take(entry: Entry, position: number): FinishedCall | undefined {
    if (entry.is === "rewind") return void this.#rewind(entry);
    const line: Line = { placed: [position, entry] };
    if (entry.is === "begin") {
      line.placed = [position, { ...entry, input: null }];
      line.context = true;
    } else if (entry.is === "tick") {
      line.context = true;
    } else if (entry.is === "call") {
      const context = this.#contextSince(({ placed }) => placed[1].is === "call");
      this.#calls.set(entry.seq, { call: [position, entry], context, finished: false });
      line.context = entry.encloses;
      if (entry.outcome) line.finishes = this.#finish([position, entry]);
    } else if (entry.is === "settle") {
      const call = this.#calls.get(entry.seq)?.call[1];
      line.context = call?.yields || (call?.encloses && entry.error === undefined);
      if (!line.context) line.finishes = this.#finish([position, entry]);
    } else if (entry.is === "return") {
      line.finishes = this.#finish([position, entry]);
    }
    this.#standing.push(line);
    // A rewind carries over the results of the calls that it keeps, and those are no news.
    const carriedOver = line.finishes && this.#abandoned.delete(line.finishes.call[0]) && entry.is === "settle";
    return carriedOver ? undefined : line.finishes;
  }

  // Context rides both on the next call made and on the next call finished. So it survives when a client keeps only
  // the first records by `seq`, and also when the next call made never finishes.
  #finish(end: FinishedCall["end"]): FinishedCall | undefined {
    const open = this.#calls.get(end[1].seq);
    if (!open || open.finished) return undefined;
    open.finished = true;
    const context = new Set([...open.context, ...this.#contextSince((line) => !!line.finishes)]);
    return { call: open.call, end, context: [...context].filter(([position]) => position !== open.call[0]) };
  }

  #contextSince(isBound: (line: Line) => boolean): Placed[] {
    const after = this.#standing.slice(this.#standing.findLastIndex(isBound) + 1);
    return after.filter((line) => line.context).map((line) => line.placed);
  }

  #rewind({ keep, redo }: Rewind): void {
    for (const { placed, finishes } of this.#standing.splice(keep)) {
      if (placed[1].is === "call") this.#calls.delete(placed[1].seq);
      if (!finishes) continue;
      this.#abandoned.set(finishes.call[0], finishes);
      const open = this.#calls.get(finishes.call[1].seq);
      if (open) open.finished = false;
    }
    const redone = new Set(redo.map((seq) => this.#calls.get(seq)?.call[0]));
    for (const seq of redo) this.#calls.delete(seq);
    if (redone.size > 0) this.#standing = this.#standing.filter(({ placed }) => !redone.has(placed[0]));
  }
}

/** A `Recorder` for each actor of one run. */
export class RunRecorder {
  readonly #recorders = new Map<string, Recorder>();

  /** With an image, it starts from there. */
  constructor(image?: RunImage) {
    for (const { record, entries } of image ? actorsOf(image) : []) this.#begin(record).take(entries);
  }

  /** Takes a `commit` event and returns its new records. Entries that it has had already are skipped. */
  add({ actor, position, entries }: { actor: ActorRecord; position: number; entries: Entry[] }): CallRecord[] {
    const known = position === 0 && entries.length > 0 ? undefined : this.#recorders.get(actor.id);
    const recorder = known ?? this.#begin(actor);
    return recorder.add(entries.slice(Math.max(0, recorder.length - position)));
  }

  of(actor: Pick<ActorRecord, "id">): Recorder {
    return this.#recorders.get(actor.id) ?? new Recorder();
  }

  /** How many records still stand. */
  count(): number {
    return [...this.#recorders.values()].reduce((sum, recorder) => sum + recorder.finished().length, 0);
  }

  /** The records that still stand: the root's, then each descendant's. */
  records(): CallRecord[] {
    return [...this.#recorders.values()]
      .sort((a, b) => a.owner.ordinal - b.owner.ordinal)
      .flatMap((recorder) => recorder.finished().map((finished) => recordOf(finished, recorder.owner)));
  }

  #begin(actor: ActorRecord): Recorder {
    const { ordinal, parent = "", spawnSeq } = actor;
    const spawner = this.#recorders.get(parent)?.owner ?? ROOT;
    const spawnedBy = spawnSeq === undefined ? undefined : runSeq(spawner, spawnSeq);
    const recorder = new Recorder(actor.id === actor.root ? ROOT : { ordinal, pid: pidOf(actor), spawnedBy });
    this.#recorders.set(actor.id, recorder);
    return recorder;
  }
}

export const recordsOf = (image: RunImage): CallRecord[] => new RunRecorder(image).records();
