import { setTimeout as sleep } from "node:timers/promises";
import type { Control } from "../control/control.ts";
import type { Host } from "../control/host.ts";
import { liveAgents } from "../control/listing.ts";
import { shuttingDown } from "../control/service.ts";
import { ChidoriError, messageOf } from "../errors.ts";
import { MEMBERSHIP } from "../store/reader.ts";
import type { Written } from "../store/write-log.ts";
import { clusterControl } from "./control.ts";
import { Following } from "./follow.ts";
import { addressOfName, claimHoldings, markNamespacesKept, setAside, vacate } from "./holdings.ts";
import { type Link, unreachable } from "./link.ts";
import { BEAT_MS, type Member, Members } from "./members.ts";
import { type Membership, newMembership } from "./membership.ts";
import { placementOf } from "./placement.ts";
import { servePublicSubjects } from "./public-subjects.ts";
import { Registry } from "./registry.ts";
import { Relay } from "./relay.ts";
import { Replicator } from "./replicator.ts";
import { storeRequests } from "./requests.ts";
import { Router } from "./router.ts";
import { type Handler, moved, Rpc } from "./rpc.ts";
import { recordAbsorbed, Takeovers } from "./takeover.ts";

/** How long a drain lets calls in flight go on. */
const DRAIN_GRACE_MS = 20_000;
const PING_TIMEOUT_MS = 1000;

/** A daemon as one of several. It goes through lives: one ends when another node takes its store over. */
export class ClusterNode {
  readonly control: Control;
  readonly #host: Host;
  readonly #link: Link;
  readonly #members: Members;
  readonly #registry: Registry;
  readonly #rpc: Rpc;
  readonly #router: Router;
  readonly #relay: Relay;
  readonly #following: Following;
  readonly #takeovers: Takeovers;
  #replicator: Replicator | undefined;
  /** Set while this node serves a life. */
  #life: string | undefined;
  #status: Member["status"] = "active";
  #closed = false;

  constructor(host: Host, local: Control, link: Link) {
    const { store } = host;
    this.#host = host;
    this.#link = link;
    this.#members = new Members(link);
    this.#registry = new Registry(link);
    const self = (): string | undefined => this.#life;
    const handlers: Record<string, Handler> = {
      ...storeRequests(host, local, self, () => this.#shipped()),
      follow: (runIds: string[], from) => this.#following.serve(runIds, from),
      event: (event) => this.#following.hear(event),
      drain: () => void (this.#status === "active" && this.#drain()),
    };
    this.#rpc = new Rpc(link, this.#members, handlers);
    this.#router = new Router({
      store,
      members: this.#members,
      registry: this.#registry,
      rpc: this.#rpc,
      handlers,
      self,
      isClosed: () => this.#closed,
    });
    this.#relay = new Relay(host, this.#router, () => this.#shipped());
    this.#following = new Following(host, this.#members, this.#rpc, self);
    this.#takeovers = new Takeovers(host, link, this.#members);
    this.control = clusterControl(host, local, this.#router, this.#members, this.#following);
    host.runtime.onAbroad = (address) => this.#relay.wake(address);
    host.parts.add(() => [
      {
        name: "nats",
        kind: "nats",
        status: link.isUp ? "running" : "restarting",
        restarts: link.reconnects,
        children: [],
      },
    ]);
    link.onReconnect = () => {
      this.#members.forgive();
      this.#replicator?.probe();
    };
    this.#members.onChange = () => {
      this.#rpc.review();
      this.#following.renew();
      this.#lookAround();
    };
  }

  get isLinked(): boolean {
    return this.#link.isUp && this.#life !== undefined;
  }

  /** How long the commit in progress has been waiting for NATS. */
  get lagMs(): number {
    return Date.now() - (this.#replicator?.shippingSince ?? Date.now());
  }

  async join(membership: Membership): Promise<void> {
    const { node, life } = membership;
    await this.#members.load();
    await Promise.all(
      this.#members.holders().map(async ([other, member]) => {
        if (other !== life && member.node !== node) return;
        if (
          !(await this.#rpc.call(other, "holds", "", PING_TIMEOUT_MS).then(
            () => true,
            () => false,
          ))
        )
          return;
        const [cause, remedy] =
          other === life
            ? [
                `The running node ${member.node} has a copy of this very store.`,
                "Start each node on a directory of its own.",
              ]
            : [`A node named ${node} is already in this cluster.`, "Pass another --node."];
        throw new ChidoriError("ALREADY_EXISTS", cause, remedy);
      }),
    );
    this.#host.placement = placementOf(node, this.#router, this.#registry, () => this.#status === "active");
    if (!(await this.#begin(membership))) await this.#beginAfter(membership);
    servePublicSubjects(this.#host, this.control, this.#link);
    void this.#beatUntilClosed();
    this.#host.log("info", `Joined the cluster ${membership.cluster} as ${node}`);
  }

  /** From now on nothing is retried, and commits wait for NATS only a little past the grace. */
  beginClosing(graceMs: number): void {
    this.#closed = true;
    this.#relay.close();
    setTimeout(() => this.#replicator?.refuse(shuttingDown().message), graceMs + 500).unref();
  }

  async close(): Promise<void> {
    this.beginClosing(0);
    this.#rpc.close(shuttingDown());
    this.#following.close();
    if (this.#link.isUp) await Promise.race([this.#link.connection.flush().catch(() => {}), sleep(500)]);
    await this.#link.connection.close();
  }

  #shipped(): Promise<void> {
    return this.#replicator?.shipped ?? Promise.reject(moved());
  }

  /** Starts to serve a life. False if it has been taken over, or its log is ahead of this store. */
  async #begin(membership: Membership): Promise<boolean> {
    const { store } = this.#host;
    const { life, commit } = membership;
    const entry = await this.#members.fetch(life);
    if (entry?.value.heir) return false;
    const replicator = new Replicator(store, this.#link, membership, this.#host.log, {
      fenced: () => this.#loseLife(life),
      restore: () => this.#restore(life),
      foreign: (written) => setImmediate(() => this.#noticeForeign(written)),
    });
    if (!store.isClustered) {
      await claimHoldings(store, this.#router, life);
      await store.write((tx) => {
        markNamespacesKept(tx);
        tx.setMeta(MEMBERSHIP, membership);
      });
    }
    if (!(await replicator.open())) return false;
    if (!entry && commit > 0) await this.#restore(life);
    if (!(await this.#members.renew(life, this.#entry(membership)))) return false;
    store.replica = this.#replicator = replicator;
    await store.write(() => {});
    this.#life = life;
    this.#rpc.serve(life);
    this.#relay.recover();
    return true;
  }

  /** Gives up the store's contents, which are another node's by now or soon, and begins a life with none. */
  async #beginAfter(former: Membership): Promise<void> {
    const { store, log } = this.#host;
    let absorbed = this.#members.get(former.life)?.absorbed;
    for (
      let waits = this.#status === "leaving" ? Number.POSITIVE_INFINITY : 20;
      !absorbed && waits > 0 && !this.#closed;
      waits--
    ) {
      await sleep(100);
      absorbed = (await this.#members.fetch(former.life).catch(() => undefined))?.value.absorbed;
    }
    if (this.#closed) return;
    const hasForeign = store.tables.meta.scan(["unshipped"]).some(({ key }) => key[1] !== "daemon");
    if (absorbed?.commit !== former.commit || hasForeign) {
      log(
        "warn",
        `This store has commits that the cluster went on without. It is set aside in ${await setAside(this.#host, former)}`,
      );
    }
    if (this.#status === "leaving") this.#status = "drained";
    else log("warn", "This node was fenced: another has taken its agents over. It joins again with none.");
    const next = newMembership(former.cluster, former.node);
    await vacate(this.#host, next);
    while (!this.#closed && !(await this.#begin(next).catch(() => sleep(BEAT_MS, false))));
  }

  /** Stops serving a life, and goes on to the next. */
  async #loseLife(life: string): Promise<void> {
    const replicator = this.#replicator;
    if (this.#life !== life || !replicator) return;
    const { runtime, store, waiters, log } = this.#host;
    this.#life = undefined;
    this.#rpc.serve(undefined);
    replicator.refuse(moved().message);
    runtime.abandon();
    for (const end of waiters) end(moved());
    try {
      await store.flushed();
      if (this.#status === "draining") {
        this.#status = "leaving";
        await this.#router.patiently(
          () =>
            this.#members
              .renew(life, this.#entry(replicator.membership))
              .catch((error) => Promise.reject(unreachable(error))),
          Number.POSITIVE_INFINITY,
        );
      }
      await this.#beginAfter(replicator.membership);
      if (!this.#closed) runtime.recover();
    } catch (error) {
      if (!this.#closed) log("error", `This node cannot join again until it is restarted: ${messageOf(error)}`);
    }
  }

  async #drain(): Promise<void> {
    const life = this.#router.self;
    this.#status = "draining";
    await this.#takeovers.settled;
    await this.#host.runtime.suspend(DRAIN_GRACE_MS);
    await this.#host.store.flushed();
    await this.#loseLife(life);
  }

  /** Puts back what this node keeps in NATS besides its log. */
  async #restore(life: string): Promise<void> {
    const { store } = this.#host;
    this.#registry.forget();
    for (const { key } of store.tables.meta.scan(["absorbed"]))
      await recordAbsorbed(this.#host, this.#members, life, String(key[1]));
    await claimHoldings(store, this.#router, life);
  }

  /** A `chidori` command wrote to this node's store by itself. */
  #noticeForeign(written: readonly Written[]): void {
    const { store, log } = this.#host;
    if (this.#closed) return;
    if (written.some(([table]) => table === "outbox")) this.#relay.recover();
    for (const [table, [scope], id] of written) {
      const address = table === "names" ? addressOfName(store, scope, id) : undefined;
      if (address)
        this.#router.patiently(() => this.#router.claim(address)).catch((error) => log("warn", messageOf(error)));
    }
  }

  #entry({ node }: Membership): Omit<Member, "version"> {
    return { node, status: this.#status, agents: liveAgents(this.#host.store) };
  }

  async #beatUntilClosed(): Promise<void> {
    for (await sleep(BEAT_MS, 0, { ref: false }); !this.#closed; await sleep(BEAT_MS, 0, { ref: false })) {
      const life = this.#life;
      if (!life || !this.#replicator || !this.#link.isUp) continue;
      try {
        if (!(await this.#members.renew(life, this.#entry(this.#replicator.membership)))) void this.#loseLife(life);
        this.#members.countBeat(life);
        this.#lookAround();
      } catch {
        this.#members.forgive();
      }
    }
  }

  #lookAround(): void {
    const life = this.#life;
    if (!life || this.#closed) return;
    if (this.#members.get(life)?.heir) void this.#loseLife(life);
    else if (this.#status === "active") this.#takeovers.consider(life);
  }
}
