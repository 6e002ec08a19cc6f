import { timeOrderedId } from "../ids.ts";
import type { ActorRecord, DeadLetter, Message } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";
import type { Json } from "../protocol/json.ts";
import type { Envelope, Parcel, Stamp } from "../protocol/parcel.ts";
import { encodeChunk, releaseBlobs } from "./chunks.ts";
import type { Key, Tables } from "./disk.ts";
import { type Indexed, Indexer, indexedOf } from "./indexes.ts";
import { keyPart } from "./keys.ts";
import type { Objects } from "./objects.ts";
import { type Mail, MEMBERSHIP, Reader } from "./reader.ts";
import { RecentRecords } from "./recent-records.ts";

/** What one transaction did to one actor. */
export interface Change {
  actor: ActorRecord;
  /** Undefined if it is new. */
  was: Indexed | undefined;
  /** One, and one more for each time that its journal was begun afresh. */
  appends: { position: number; entries: Entry[] }[];
  removed?: true;
}

/** Old receipts are removed twice as fast as new ones come. */
const RECEIPTS_PER_PURGE = 64;

/**
 * One transaction. A record is read once, changed in place after `edit`, and written once at the end, however many
 * messages and calls touched it. There is no undo for a single operation: each checks first and writes after.
 */
export class Tx extends Reader {
  readonly now: number;
  /** The disk is nearly full, so nothing may be written but what frees space. */
  onlyFrees = false;
  readonly changes = new Map<string, Change>();
  /** Actors that have something new to look at. */
  readonly poked = new Set<string>();
  /** Answers to asks from clients of the control service, to be passed on after the commit. */
  readonly replies: { driver: string; key: string; outcome: { value?: Json; error?: string } }[] = [];
  /** The addresses for which the outbox has something new. */
  readonly abroad = new Set<string>();
  /** Runs once the transaction is on disk. */
  readonly afterCommit: (() => void)[] = [];
  readonly randomId: () => string;
  readonly #read = new Map<string, ActorRecord | undefined>();
  readonly #openChunks = new Map<string, Change["appends"][number]>();
  /** A message for an empty mailbox is written last, since it has most likely been taken by then. */
  readonly #soleMail = new Map<string, Mail>();
  /** By parent: children that are live and that the index does not list as such yet. */
  readonly #enlivened = new Map<string, Set<string>>();
  readonly #recent: RecentRecords;
  readonly #indexer: Indexer;
  #receipts = 0;

  constructor(tables: Tables, objects: Objects, now: number, randomId: () => string, recent = new RecentRecords()) {
    super(tables, objects);
    this.#recent = recent;
    this.now = now;
    this.randomId = randomId;
    this.#indexer = new Indexer(tables);
  }

  newId(): string {
    return timeOrderedId(this.now, this.randomId());
  }

  override actor(id: string): ActorRecord | undefined {
    const known = this.#read.get(id);
    if (known || this.#read.has(id)) return known;
    const actor = this.#recent.recall(id, this.tables.actors) ?? super.actor(id);
    this.#read.set(id, actor);
    return actor;
  }

  /** Children count as live from their birth or revival until the end of the transaction that settles them. */
  override childIds(id: string, which: "live" | "settled", limit?: number): string[] {
    const stored = super.childIds(id, which, limit);
    const enlivened = this.#enlivened.get(id);
    if (!enlivened) return stored;
    const others = stored.filter((child) => !enlivened.has(child));
    return which === "live" ? [...others, ...enlivened] : others;
  }

  /** Notes that an actor was born, or has come back after it had settled. */
  enliven({ id, parent }: ActorRecord): void {
    if (parent) this.#enlivened.set(parent, (this.#enlivened.get(parent) ?? new Set<string>()).add(id));
  }

  /** The record, to be changed in place. */
  edit(id: string): ActorRecord {
    return this.#change(id).actor;
  }

  insert(actor: ActorRecord): void {
    this.#read.set(actor.id, actor);
    this.changes.set(actor.id, { actor, was: undefined, appends: [] });
    this.enliven(actor);
  }

  /** Removes an actor with its journal and mail. */
  remove(id: string): void {
    const change = this.#change(id);
    this.clearJournal(id);
    const { mailCount } = change.actor;
    this.#soleMail.delete(id);
    if (mailCount > 0) for (const { key } of this.tables.mail.scan([id])) this.tables.mail.remove(key);
    this.#indexer.count(["total", "mail"], -mailCount);
    change.removed = true;
    this.#read.set(id, undefined);
  }

  /** All that a transaction appends to one journal becomes one chunk. */
  append(id: string, entries: Entry[]): void {
    const { actor, appends } = this.#change(id);
    const open = this.#openChunks.get(id);
    if (open) open.entries = open.entries.concat(entries);
    else {
      const chunk = { position: actor.entries, entries };
      this.#openChunks.set(id, chunk);
      appends.push(chunk);
      actor.chunks++;
    }
    actor.entries += entries.length;
  }

  override chunk(id: string, index: number): Entry[] {
    const open = this.#openChunks.get(id);
    return open && index === this.require(id).chunks - 1 ? open.entries : super.chunk(id, index);
  }

  clearJournal(id: string): void {
    const actor = this.edit(id);
    for (let index = 0; index < actor.chunks; index++) this.tables.journal.remove([id, index]);
    this.#openChunks.delete(id);
    releaseBlobs(id, this.tables.blobs);
    actor.chunks = actor.entries = actor.seen = actor.calls = 0;
  }

  /** Adds a message to a mailbox, by default at its end, and returns its position. */
  putMail(id: string, message: Message, seq?: number): number {
    const actor = this.edit(id);
    const mail: Mail = { ...message, seq: seq ?? ++actor.mailSeq };
    this.#storeSoleMail(id);
    if (actor.mailCount++ === 0) this.#soleMail.set(id, mail);
    else this.#storeMail(id, mail);
    this.#indexer.count(["total", "mail"], 1);
    return mail.seq;
  }

  override firstMail(id: string, name: string, afterSeq = 0): Mail | undefined {
    const sole = this.#soleMail.get(id);
    if (!sole) return super.firstMail(id, name, afterSeq);
    return sole.name === name && sole.seq > afterSeq ? sole : undefined;
  }

  override mail(actor: ActorRecord): Mail[] {
    this.#storeSoleMail(actor.id);
    return super.mail(actor);
  }

  removeMail(id: string, { name, seq }: Mail): void {
    if (!this.#soleMail.delete(id)) this.tables.mail.remove([id, keyPart(name), seq]);
    this.edit(id).mailCount--;
    this.#indexer.count(["total", "mail"], -1);
  }

  setName(scope: string, name: string, id: string | undefined): void {
    if (id === undefined) this.tables.names.remove([scope, keyPart(name)]);
    else this.tables.names.put([scope, keyPart(name)], id);
  }

  /** The mailbox position of an earlier send with this key. Keys are kept for between one and two times `keptMs`. */
  receipt(target: string, key: string, keptMs: number): number | undefined {
    const period = Math.floor(this.now / keptMs);
    const { receipts } = this.tables;
    const parts = [keyPart(target), keyPart(key)];
    const seq = receipts.get([keptMs, period, ...parts]) ?? receipts.get([keptMs, period - 1, ...parts]);
    return seq === undefined ? undefined : Number(seq);
  }

  putReceipt(target: string, key: string, keptMs: number, seq: number): void {
    const period = Math.floor(this.now / keptMs);
    const { receipts } = this.tables;
    receipts.put([keptMs, period, keyPart(target), keyPart(key)], String(seq));
    if (this.#receipts++ % RECEIPTS_PER_PURGE > 0) return;
    const [oldest] = receipts.scan([keptMs], { limit: 1 });
    const stale = Number(oldest?.key[1]);
    if (stale >= period - 1) return;
    for (const old of receipts.scan([keptMs, stale], { limit: 2 * RECEIPTS_PER_PURGE })) receipts.remove(old.key);
  }

  setMemory(namespace: string, key: string, value: Json | undefined): void {
    const at = [keyPart(namespace), `.${keyPart(key)}`];
    if (value === undefined) this.tables.memory.remove(at);
    else this.tables.memory.put(at, JSON.stringify({ key, value }));
  }

  putDeadLetter(letter: DeadLetter): void {
    this.tables.deadLetters.put([letter.id], JSON.stringify(letter));
    this.#indexer.count(["total", "deadLetters"], 1);
  }

  removeDeadLetter(letter: DeadLetter): void {
    this.tables.deadLetters.remove([letter.id]);
    this.#indexer.count(["total", "deadLetters"], -1);
  }

  /** Queues a parcel for whichever node has `address`. Parcels for one address arrive in order. */
  sendAbroad(address: string, parcel: Parcel, stamp?: Stamp): void {
    const position = (this.meta<number>(["outbox"]) ?? 0) + 1;
    const { life } = this.meta<{ life: string }>(MEMBERSHIP) as { life: string };
    const envelope: Envelope = { address, parcel, ...(stamp ?? { origin: life, seq: position }) };
    this.setMeta(["outbox"], position);
    this.tables.outbox.put([keyPart(address), position], JSON.stringify(envelope));
    this.abroad.add(address);
  }

  setMeta(key: Key, value: unknown): void {
    if (value === undefined) this.tables.meta.remove(key);
    else this.tables.meta.put(key, JSON.stringify(value));
  }

  /** Writes the changed records and their indexes. */
  finish(): void {
    for (const [id, mail] of this.#soleMail) this.#storeMail(id, mail);
    for (const [id, { entries }] of this.#openChunks) {
      this.tables.journal.put([id, this.require(id).chunks - 1], encodeChunk(id, entries, this.tables.blobs));
    }
    for (const [id, { actor, was, removed }] of this.changes) {
      actor.updatedAt = this.now;
      if (removed) this.tables.actors.remove([id]);
      else this.tables.actors.put([id], this.#recent.encode(actor));
      this.#indexer.update(actor, was, removed ? undefined : actor);
    }
    this.#indexer.finish();
  }

  #storeSoleMail(id: string): void {
    const sole = this.#soleMail.get(id);
    if (sole && this.#soleMail.delete(id)) this.#storeMail(id, sole);
  }

  #storeMail(id: string, mail: Mail): void {
    this.tables.mail.put([id, keyPart(mail.name), mail.seq], JSON.stringify(mail));
  }

  #change(id: string): Change {
    let change = this.changes.get(id);
    if (!change) {
      const actor = this.require(id);
      change = { actor, was: indexedOf(actor), appends: [] };
      this.changes.set(id, change);
    }
    return change;
  }
}
