import { setTimeout as sleep } from "node:timers/promises";
import { holdsAddress } from "../calls/abroad.ts";
import { findTarget, rootPartOf } from "../control/targets.ts";
import { ChidoriError } from "../errors.ts";
import { isRunId } from "../protocol/parcel.ts";
import type { Store } from "../store/store.ts";
import { unreachable } from "./link.ts";
import type { Members } from "./members.ts";
import type { Registry } from "./registry.ts";
import { type Handler, moved, type Rpc } from "./rpc.ts";

/** Long enough to wait out a takeover or a restart of NATS. */
const PATIENCE_MS = 30_000;
const RETRY_AFTER_MS = 50;

export interface RouterParts {
  store: Store;
  members: Members;
  registry: Registry;
  rpc: Rpc;
  handlers: Record<string, Handler>;
  /** This node's life, or undefined while it is between two. */
  self(): string | undefined;
  isClosed(): boolean;
}

/** Finds the node that has something, and has a request carried out there. */
export class Router {
  readonly #parts: RouterParts;

  constructor(parts: RouterParts) {
    this.#parts = parts;
  }

  get self(): string {
    const self = this.#parts.self();
    if (self === undefined) throw moved();
    return self;
  }

  holds(target: string): boolean {
    const { store } = this.#parts;
    const root = rootPartOf(target);
    const isAddress = root.startsWith("memory:") || root.startsWith("agent:") || isRunId(root);
    return (
      (isAddress && holdsAddress(store, root)) || (!root.startsWith("memory:") && findTarget(store, root) !== undefined)
    );
  }

  /** The life that has a target or an address. For one that none has, this one, whose refusal says so. */
  async locate(target: string): Promise<string> {
    if (this.holds(target)) return this.self;
    const { registry } = this.#parts;
    const root = rootPartOf(target);
    const id = root.replace(/^session:/, "");
    let home = isRunId(id) ? (registry.remembered(id) ?? (await this.#seek(id))) : undefined;
    const addresses = /^(agent|session|memory):/.test(root) ? [root] : [`agent:${root}`, `session:${root}`];
    for (const address of addresses) home ??= await registry.home(address);
    return home ? this.successor(home) : this.self;
  }

  /** The life that has an address, which is given to `life` if it is new. */
  async claim(address: string, life = this.self): Promise<string> {
    return this.successor(await this.#parts.registry.claim(address, life));
  }

  successor(life: string): Promise<string> {
    return this.#parts.members.successor(life).catch((error) => Promise.reject(unreachable(error)));
  }

  async at<T>(life: string, op: string, args: unknown): Promise<T> {
    const { rpc, handlers } = this.#parts;
    return life === this.#parts.self() ? (handlers[op]?.(args as never, life) as T) : rpc.call(life, op, args);
  }

  /** Carries out a request wherever its target is, following it if it moves. */
  to<T>(target: string, op: string, args: unknown): Promise<T> {
    return this.patiently(async () => this.at(await this.locate(target), op, args));
  }

  /** The answers of every life that may hold runs. One that is down is waited for, unless `skipsDown`. */
  everywhere<T>(op: string, args: unknown, { skipsDown = false } = {}): Promise<[life: string, answer: T][]> {
    const { members } = this.#parts;
    return this.patiently(() => {
      const lives = new Set([this.self, ...members.holders().map(([life]) => life)]);
      const asked = [...lives].filter((life) => !skipsDown || !members.hasLapsed(life));
      return Promise.all(asked.map(async (life): Promise<[string, T]> => [life, await this.at(life, op, args)]));
    });
  }

  /** Tries again while the refusal is that something is away for now. */
  async patiently<T>(attempt: () => Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
    for (let deadline: number | undefined; ; await sleep(RETRY_AFTER_MS)) {
      try {
        return await attempt();
      } catch (error) {
        deadline ??= Date.now() + patienceMs;
        const isAway = error instanceof ChidoriError && error.code === "UNAVAILABLE";
        if (!isAway || this.#parts.isClosed() || Date.now() > deadline) throw error;
      }
    }
  }

  /** Asks every node for a run. The first that has it settles the matter, so a dead node holds up only its own. */
  async #seek(runId: string): Promise<string | undefined> {
    const { members, registry } = this.#parts;
    const asking = members
      .holders()
      .map(async ([life]) => ((await this.at<boolean>(life, "holds", runId)) ? life : undefined));
    const found = new Promise<string>((resolve) => {
      for (const asked of asking)
        asked.then(
          (life) => life && resolve(life),
          () => {},
        );
    });
    const life = await Promise.race([found, Promise.all(asking).then((lives) => lives.find(Boolean))]);
    return life && registry.remember(runId, life);
  }
}
