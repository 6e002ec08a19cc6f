// A node's log: one JetStream subject that holds every row that its store has written, a message (or, past the
// payload cap, several) for each commit. Each append names the subject's last sequence, so once another node has
// appended a fence, the owner can add nothing.
import { headers, type JsMsg, type StoredMsg } from "nats";
import { ChidoriError } from "../errors.ts";
import type { Key, TableName } from "../store/disk.ts";
import type { Written } from "../store/write-log.ts";
import { CLUSTER_VERSION, isConflict, isMissing, type Link } from "./link.ts";

const HEADER = "Chidori";

/** What a message says of itself. */
export interface Label {
  version: number;
  /** Counts the store's commits. */
  commit: number;
  /** Tells a message from every other, should an append have to be retried. */
  id: string;
  part: number;
  parts: number;
  /** `reset`: the rows before this no longer count, once a `complete` follows. `complete`: the log holds every row. */
  mark?: "reset" | "complete" | "fence";
}

export function labelOf(message: Pick<JsMsg, "headers"> | StoredMsg): Label {
  const label: Label = JSON.parse(("header" in message ? message.header : message.headers)?.get(HEADER) || "{}");
  if (label.version <= CLUSTER_VERSION) return label;
  throw new ChidoriError("NEWER_FORMAT", `A node's log has format ${label.version}.`, "Upgrade Chidori on this node.");
}

/** An index line, then the values end to end: they are JSON already, and need no second escaping. */
export function encodeRows(rows: readonly Written[]): Buffer {
  const index = rows.map(([table, key, value]) => [table, key, value?.length ?? -1]);
  return Buffer.from(`${JSON.stringify(index)}\n${rows.map((row) => row[2] ?? "").join("")}`);
}

export function decodeRows(bytes: Buffer): Written[] {
  const text = bytes.toString();
  let offset = text.indexOf("\n") + 1;
  const index: [TableName, Key, number][] = JSON.parse(text.slice(0, offset));
  return index.map(([table, key, length]): Written => {
    if (length < 0) return [table, key];
    offset += length;
    return [table, key, text.slice(offset - length, offset)];
  });
}

export class NodeLog {
  readonly #link: Link;
  readonly subject: string;

  constructor(link: Link, life: string) {
    this.#link = link;
    this.subject = link.subject("log", life);
  }

  async last(): Promise<{ seq: number; label?: Label }> {
    try {
      const message = await this.#link.manager.streams.getMessage(this.#link.logStream, { last_by_subj: this.subject });
      return { seq: message.seq, label: labelOf(message) };
    } catch (error) {
      if (isMissing(error)) return { seq: 0 };
      throw error;
    }
  }

  /** Appends if `afterSeq` is still the last, and returns the new last. */
  async append(afterSeq: number, label: Omit<Label, "version">, data?: Uint8Array): Promise<number> {
    const head = headers();
    head.set(HEADER, JSON.stringify({ version: CLUSTER_VERSION, ...label }));
    head.set("Nats-Expected-Last-Subject-Sequence", String(afterSeq));
    return (await this.#link.js.publish(this.subject, data, { headers: head })).seq;
  }

  /** Ends the log for good. */
  async fence(): Promise<void> {
    for (;;) {
      const { seq, label } = await this.last();
      if (label?.mark === "fence") return;
      try {
        await this.append(seq, { commit: label?.commit ?? 0, id: "fence", part: 1, parts: 1, mark: "fence" });
        return;
      } catch (error) {
        if (!isConflict(error)) throw error;
      }
    }
  }

  /** Frees the messages before `seq`, or all but the last. */
  async purge(seq?: number): Promise<void> {
    await this.#link.manager.streams.purge(this.#link.logStream, {
      filter: this.subject,
      ...(seq ? { seq } : { keep: 1 }),
    } as { filter: string; keep: number });
  }

  /** The messages past `afterSeq` that are there now. */
  async *read(afterSeq: number): AsyncGenerator<JsMsg> {
    const { seq: lastSeq } = await this.last();
    if (lastSeq <= afterSeq) return;
    const consumer = await this.#link.js.consumers.get(this.#link.logStream, {
      filterSubjects: this.subject,
      opt_start_seq: afterSeq + 1,
    });
    const messages = await consumer.consume({ max_messages: 500 });
    const stalled = setTimeout(() => messages.stop(new Error("reading a log stalled")), 10_000);
    try {
      for await (const message of messages) {
        stalled.refresh();
        yield message;
        if (message.seq >= lastSeq) return;
      }
      throw new Error("reading a log was cut short");
    } finally {
      clearTimeout(stalled);
      messages.stop();
      consumer.delete().catch(() => {});
    }
  }
}

/** A store as its log tells it. */
export class LogImage {
  /** Some message has said that the log holds every row. */
  isComplete = false;
  /** The last commit that is there whole. */
  commit = 0;
  #rows = new Map<string, Written>();
  #afterReset: Map<string, Written> | undefined;
  #parts: Uint8Array[] = [];
  #seq = 0;

  /** Takes in what the log has gained. */
  async catchUp(log: NodeLog): Promise<void> {
    for await (const message of log.read(this.#seq)) {
      this.#seq = message.seq;
      const label = labelOf(message);
      if (label.part === 1) this.#parts = [];
      this.#parts.push(message.data);
      if (label.mark !== "fence" && this.#parts.length === label.parts) this.#apply(label, Buffer.concat(this.#parts));
    }
  }

  get rows(): Iterable<Written> {
    return this.#rows.values();
  }

  #apply({ mark, commit }: Label, bytes: Buffer): void {
    if (mark === "reset") this.#afterReset = new Map();
    const rows = this.#afterReset ?? this.#rows;
    for (const row of decodeRows(bytes)) {
      const id = JSON.stringify([row[0], row[1]]);
      if (row[2] === undefined) rows.delete(id);
      else rows.set(id, row);
    }
    if (mark === "complete") {
      this.#rows = rows;
      this.#afterReset = undefined;
      this.isComplete = true;
    }
    if (!this.#afterReset) this.commit = commit;
  }
}
