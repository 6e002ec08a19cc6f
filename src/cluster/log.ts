// A node's log: one JetStream subject that holds every row that its store has written, a message (or, past the
// payload cap, several) for each commit. Each append names the subject's last sequence, so once another node has
// appended a fence, the owner can add nothing.
import { headers, type MsgRequest, type StoredMsg } from "nats";
import { ChidoriError } from "../errors.ts";
import type { Key, TableName } from "../store/disk.ts";
import type { Written } from "../store/write-log.ts";
import { CLUSTER_VERSION, isConflict, isMissing, type Link } from "./link.ts";

const HEADER = "Chidori";
const READERS = 16;

/** What a message says of itself. */
export interface Label {
  version: number;
  /** Counts the store's commits. */
  commit: number;
  /** Tells a message from every other, should an append have to be retried. */
  id: string;
  part: number;
  parts: number;
  /** The messages from this sequence on hold every row of the store. 0 if no stretch of the log does. */
  base: number;
  isFence?: true;
}

function labelOf(message: StoredMsg): Label {
  const label: Label = JSON.parse(message.header.get(HEADER) || "{}");
  if (label.version <= CLUSTER_VERSION) return label;
  throw new ChidoriError("NEWER_FORMAT", `A node's log has format ${label.version}.`, "Upgrade Chidori on this node.");
}

/** An index line, then the values end to end: they are JSON already, and need no second escaping. */
export function encodeRows(rows: readonly Written[]): Buffer {
  const index = rows.map(([table, key, value]) => [table, key, value?.length ?? -1]);
  return Buffer.from(`${JSON.stringify(index)}\n${rows.map((row) => row[2] ?? "").join("")}`);
}

function decodeRows(bytes: Buffer): Written[] {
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
    const message = await this.#get({ last_by_subj: this.subject });
    return message ? { seq: message.seq, label: labelOf(message) } : { seq: 0 };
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
      if (label?.isFence) return;
      try {
        await this.append(seq, { commit: 0, base: label?.base ?? 0, id: "fence", part: 1, parts: 1, isFence: true });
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

  /** The store as a fenced log tells it: its rows, and the last commit that is there whole. */
  async image(): Promise<{ rows: Iterable<Written>; commit: number }> {
    const { seq: lastSeq, label: { base = 0 } = {} } = await this.last();
    if (base === 0) throw new Error("its replica is not whole");
    const span = Math.ceil((lastSeq - base) / READERS);
    const stretches = Array.from({ length: READERS }, (_, k) =>
      this.#read(base + k * span, Math.min(base + (k + 1) * span, lastSeq)),
    );
    const rows = new Map<string, Written>();
    let parts: Uint8Array[] = [];
    let commit = 0;
    for (const message of (await Promise.all(stretches)).flat()) {
      const label = labelOf(message);
      parts = [...(label.part === 1 ? [] : parts), message.data];
      if (parts.length !== label.parts) continue;
      commit = label.commit;
      for (const row of decodeRows(Buffer.concat(parts))) {
        const id = JSON.stringify([row[0], row[1]]);
        if (row[2] === undefined) rows.delete(id);
        else rows.set(id, row);
      }
    }
    return { rows: rows.values(), commit };
  }

  /** Asks the stream's leader for each message. A consumer would be faster, but NATS may put it on a dead server. */
  async #read(fromSeq: number, beforeSeq: number): Promise<StoredMsg[]> {
    const messages: StoredMsg[] = [];
    for (let seq = fromSeq; seq < beforeSeq; ) {
      const message = await this.#get({ seq, next_by_subj: this.subject } as MsgRequest);
      if (!message) throw new Error("a log has lost its end");
      if (message.seq < beforeSeq) messages.push(message);
      seq = message.seq + 1;
    }
    return messages;
  }

  #get(request: MsgRequest): Promise<StoredMsg | undefined> {
    const reading = this.#link.manager.streams.getMessage(this.#link.logStream, request);
    return reading.catch((error) => (isMissing(error) ? undefined : Promise.reject(error)));
  }
}
