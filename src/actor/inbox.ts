import type { ActorRecord } from "../protocol/actor.ts";
import type { Result } from "../protocol/journal.ts";
import type { Mail, Reader } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";
import type { Pending } from "./ledger.ts";
import { askToken } from "./post.ts";

/**
 * An actor's hand in its mailbox. A message can be taken between commits, which lets an actor work through a backlog
 * without waiting for the disk; it leaves the mailbox in the transaction that records the taking.
 */
export class Inbox {
  readonly #ownerId: string;
  /** The last position taken of each name, since a read outside a transaction can still see that message. */
  readonly #cursors = new Map<string, number>();
  readonly #taken: Mail[] = [];

  constructor(ownerId: string) {
    this.#ownerId = ownerId;
  }

  /** The first of the listeners that a message is there for, with the oldest such message. */
  match(store: Reader, listeners: Iterable<Pending>): { listener: Pending; mail: Mail } | undefined {
    const empty = new Set<string>();
    for (const listener of listeners) {
      let mail: Mail | undefined;
      for (const name of listener.names ?? []) {
        const first = empty.has(name) ? undefined : store.firstMail(this.#ownerId, name, this.#cursors.get(name));
        if (!first) empty.add(name);
        else if (!mail || first.seq < mail.seq) mail = first;
      }
      if (mail) return { listener, mail };
    }
    return undefined;
  }

  /** Takes a message, and returns it as the program sees it. */
  take(mail: Mail): Result & { mail: number } {
    const { name, payload, from, replyTo, seq } = mail;
    this.#cursors.set(name, seq);
    this.#taken.push(mail);
    return { value: { name, payload, from, ...(replyTo && { replyTo: askToken(replyTo) }) }, mail: seq };
  }

  commit(tx: Tx, actor: ActorRecord): void {
    for (const mail of this.#taken.splice(0)) {
      tx.removeMail(this.#ownerId, mail);
      if (mail.replyTo) actor.owed = [...(actor.owed ?? []).filter(({ deadline }) => deadline > tx.now), mail.replyTo];
    }
  }
}
