import type { Listener, RunEvent } from "../actor/events.ts";
import type { Host } from "../control/host.ts";
import type { Members } from "./members.ts";
import type { Rpc } from "./rpc.ts";

/** A follower says so this often, and is forgotten after three silences. */
const RENEW_MS = 2000;

/** Lets a client of one node follow a run that another drives. */
export class Following {
  readonly #host: Host;
  readonly #members: Members;
  readonly #rpc: Rpc;
  readonly #self: () => string | undefined;
  /** This node's clients, by run. */
  readonly #listeners = new Map<string, Set<Listener>>();
  /** Other nodes' interests in this one's runs. */
  readonly #served = new Map<string, { until: number; stop(): void }>();
  readonly #timer = setInterval(() => this.renew(), RENEW_MS);

  constructor(host: Host, members: Members, rpc: Rpc, self: () => string | undefined) {
    this.#host = host;
    this.#members = members;
    this.#rpc = rpc;
    this.#self = self;
  }

  subscribe(runId: string | undefined, listener: Listener): () => void {
    const stopLocal = this.#host.events.subscribe(runId, listener);
    if (runId === undefined) return stopLocal;
    const listeners = this.#listeners.get(runId) ?? new Set();
    this.#listeners.set(runId, listeners.add(listener));
    this.#announce([runId]);
    return () => {
      stopLocal();
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(runId);
    };
  }

  /** Another node wants to hear of these runs, should they be here. */
  serve(runIds: string[], follower: string): void {
    for (const runId of runIds) {
      const key = `${follower} ${runId}`;
      const stop =
        this.#served.get(key)?.stop ??
        this.#host.events.subscribe(runId, (event) => this.#rpc.notify(follower, "event", event));
      this.#served.set(key, { until: Date.now() + 3 * RENEW_MS, stop });
    }
  }

  hear(event: RunEvent): void {
    for (const listener of this.#listeners.get(event.actor.root) ?? []) listener(event);
  }

  renew(): void {
    this.#announce([...this.#listeners.keys()]);
    for (const [key, { until, stop }] of this.#served) {
      if (until > Date.now()) continue;
      stop();
      this.#served.delete(key);
    }
  }

  close(): void {
    clearInterval(this.#timer);
  }

  /** To every node, so that a run's heir is told before it takes the run over. */
  #announce(runIds: string[]): void {
    const abroad = runIds.filter((runId) => !this.#host.store.tables.actors.has([runId]));
    if (abroad.length === 0) return;
    for (const [life] of this.#members.holders()) if (life !== this.#self()) this.#rpc.notify(life, "follow", abroad);
  }
}
