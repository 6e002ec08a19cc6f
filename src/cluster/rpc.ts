// Requests between nodes, over core NATS. All that one node has for another in a turn of the event loop travels
// together. A request is sent again until it is answered, and its receiver carries it out once.
import { randomUUID } from "node:crypto";
import { headers, type Msg, type Subscription } from "nats";
import { ChidoriError, type ErrorCode, messageOf } from "../errors.ts";
import { CLUSTER_VERSION, type Link } from "./link.ts";
import type { Members } from "./members.ts";

type Answer = { id: string; value?: unknown; error?: { code: ErrorCode; message: string } };
/** With no `id`, it wants no answer. */
type Request = { id?: string; op: string; args: unknown };

export type Handler = (args: never, from: string) => unknown;

interface Open {
  to: string;
  request: Request;
  sentAt: number;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

const HEADER = "Chidori";
const RESEND_AFTER_MS = 2000;
/** How long an answer is kept, in case it was lost on its way. */
const ANSWERS_KEPT_MS = 10_000;

export const moved = (): ChidoriError =>
  new ChidoriError("UNAVAILABLE", "The node that had this is gone, and another is taking over.", "Try again shortly.");

export class Rpc {
  readonly #link: Link;
  readonly #members: Members;
  readonly #handlers: Record<string, Handler>;
  /** Answers come to the process, which outlasts its lives. */
  readonly #process = randomUUID();
  readonly #open = new Map<string, Open>();
  readonly #outgoing = new Map<string, (Request | Answer)[]>();
  readonly #partial = new Map<string, Uint8Array[]>();
  /** By the turn of the sweeper in which they were asked for: this one, and the one before. */
  #answers = [new Map<string, Promise<Answer>>(), new Map<string, Promise<Answer>>()] as const;
  readonly #unanswered = new Set<string>();
  readonly #timers: NodeJS.Timeout[];
  #serving: Subscription | undefined;
  #serial = 0;

  constructor(link: Link, members: Members, handlers: Record<string, Handler>) {
    this.#link = link;
    this.#members = members;
    this.#handlers = handlers;
    this.#listen(this.#process);
    this.#timers = [
      setInterval(() => this.review(), RESEND_AFTER_MS / 2),
      setInterval(() => {
        this.#answers = [new Map(), this.#answers[0]];
      }, ANSWERS_KEPT_MS),
    ];
  }

  /** Takes requests for `life`, or with none stops taking any. */
  serve(life: string | undefined): void {
    this.#serving?.unsubscribe();
    this.#serving = life === undefined ? undefined : this.#listen(life);
  }

  /** Rejects as retryable once the life has an heir, or after `timeoutMs`. */
  call<T>(to: string, op: string, args: unknown, timeoutMs?: number): Promise<T> {
    if (this.#members.get(to)?.heir) return Promise.reject(moved());
    const id = `${this.#process}-${this.#serial++}`;
    const timeout =
      timeoutMs === undefined ? undefined : setTimeout(() => this.#open.get(id)?.reject(moved()), timeoutMs);
    return new Promise((resolve, reject) => {
      const request = { id, op, args };
      this.#open.set(id, { to, request, sentAt: Date.now(), resolve, reject });
      this.#send(to, request);
    }).finally(() => {
      clearTimeout(timeout);
      this.#open.delete(id);
    }) as Promise<T>;
  }

  /** Sent once, and lost if NATS is away. */
  notify(to: string, op: string, args: unknown): void {
    this.#send(to, { op, args });
  }

  /** Gives up on lives that have been taken over, and asks the silent ones again. */
  review(): void {
    const now = Date.now();
    for (const open of this.#open.values()) {
      if (this.#members.get(open.to)?.heir) open.reject(moved());
      else if (now - open.sentAt >= RESEND_AFTER_MS && this.#link.isUp) {
        open.sentAt = now;
        this.#send(open.to, open.request);
      }
    }
  }

  close(error: ChidoriError): void {
    this.#flush();
    for (const timer of this.#timers) clearInterval(timer);
    for (const open of this.#open.values()) open.reject(error);
  }

  #listen(id: string): Subscription {
    return this.#link.connection.subscribe(this.#link.subject("node", id), {
      callback: (error, message) => error ?? this.#receive(message),
    });
  }

  #send(to: string, item: Request | Answer): void {
    if (this.#outgoing.size === 0) setImmediate(() => this.#flush());
    const items = this.#outgoing.get(to) ?? [];
    this.#outgoing.set(to, items);
    items.push(item);
  }

  #flush(): void {
    const { connection, capacity } = this.#link;
    for (const [to, items] of this.#link.isUp && !connection.isClosed() ? this.#outgoing : []) {
      const bytes = Buffer.from(JSON.stringify(items));
      const parts = Math.ceil(bytes.length / capacity);
      for (let part = 1; part <= parts; part++) {
        const head = headers();
        head.set(HEADER, `${CLUSTER_VERSION} ${this.#process} ${part} ${parts}`);
        connection.publish(this.#link.subject("node", to), bytes.subarray((part - 1) * capacity, part * capacity), {
          headers: head,
        });
      }
    }
    this.#outgoing.clear();
  }

  #receive(message: Msg): void {
    const [version, from = "", part, parts] = message.headers?.get(HEADER).split(" ") ?? [];
    if (Number(version) !== CLUSTER_VERSION) return;
    const source = `${from} ${message.subject}`;
    const pieces = [...(part === "1" ? [] : (this.#partial.get(source) ?? [])), message.data];
    this.#partial.delete(source);
    if (pieces.length !== Number(part)) return;
    if (part !== parts) {
      this.#partial.set(source, pieces);
      return;
    }
    let items: (Request | Answer)[];
    try {
      items = JSON.parse(Buffer.concat(pieces).toString());
    } catch {
      // Parts of two messages were joined across a loss. Both are sent again.
      return;
    }
    for (const item of items) {
      if ("op" in item) this.#handle(item, from);
      else if (item.error) this.#open.get(item.id)?.reject(new ChidoriError(item.error.code, item.error.message));
      else this.#open.get(item.id)?.resolve(item.value);
    }
  }

  async #handle({ id, op, args }: Request, from: string): Promise<void> {
    if (id !== undefined && this.#unanswered.has(id)) return;
    const kept = id === undefined ? undefined : (this.#answers[0].get(id) ?? this.#answers[1].get(id));
    const answering = kept ?? this.#carryOut({ id, op, args }, from);
    if (id === undefined) return;
    this.#unanswered.add(id);
    const answer = await answering;
    this.#unanswered.delete(id);
    this.#answers[0].set(id, answering);
    this.#send(from, answer);
  }

  async #carryOut({ id = "", op, args }: Request, from: string): Promise<Answer> {
    try {
      const handler = Object.hasOwn(this.#handlers, op) ? this.#handlers[op] : undefined;
      if (!handler) throw new ChidoriError("NEWER_FORMAT", `A node does not know the request ${op}.`, "Upgrade it.");
      return { id, value: await handler(args as never, from) };
    } catch (error) {
      return { id, error: { code: error instanceof ChidoriError ? error.code : "INVALID", message: messageOf(error) } };
    }
  }
}
