import { ChidoriError } from "../errors.ts";
import { CLUSTER_VERSION, isConflict, type Link } from "./link.ts";

/** A life's entry in the `lives` bucket. Every change is conditional on the revision before it. */
export interface Member {
  version: number;
  node: string;
  /** `leaving`: it has stopped committing, and may be taken over at once. */
  status: "active" | "draining" | "leaving" | "drained";
  agents: number;
  /** The life that has won the right to take this one over. */
  heir?: string;
  /** The heir has it all, up to this commit, and serves it. */
  absorbed?: { commit: number; at: number };
}

export const BEAT_MS = 1000;
/**
 * A lease is counted in the observer's own successful renewals, not in time, so that neither a stalled observer nor
 * an outage of NATS makes the others look dead.
 */
const LEASE_BEATS = 5;

interface Known {
  member: Member;
  missedBeats: number;
}

/** The cluster's lives as this node knows them. */
export class Members {
  readonly #link: Link;
  readonly #known = new Map<string, Known>();
  readonly #revisions = new Map<string, number>();
  /** Called when an entry has changed in more than its renewal. */
  onChange: () => void = () => {};

  constructor(link: Link) {
    this.#link = link;
    const prefix = `$KV.${link.bucket("lives")}.`;
    // A plain subscription hears writes at once, and needs no recovery after an outage. It also hears those that
    // the bucket goes on to refuse, so it is trusted only as a sign of life.
    link.connection.subscribe(`${prefix}*`, {
      callback: (_error, message) => {
        const life = message.subject.slice(prefix.length);
        const heard = message.json<Member>();
        const known = this.#known.get(life);
        if (!known || heard.heir || heard.status !== known.member.status) this.fetch(life, true).catch(() => {});
        if (!known || heard.heir) return;
        known.missedBeats = 0;
        known.member.agents = heard.agents;
      },
    });
  }

  async load(): Promise<void> {
    const { state } = await this.#link.manager.streams.info(`KV_${this.#link.bucket("lives")}`, {
      subjects_filter: ">",
    });
    await Promise.all(
      Object.keys(state.subjects ?? {}).map((subject) => this.fetch(subject.split(".").at(-1) as string)),
    );
  }

  /** Reads an entry anew. `isAnnounced`: a write to it was just heard, and may not have been stored yet. */
  async fetch(life: string, isAnnounced = false): Promise<{ value: Member; revision: number } | undefined> {
    if (isAnnounced) await new Promise((resolve) => setTimeout(resolve, 20));
    const entry = await this.#link.read<Member>(this.#link.lives, life);
    if (entry && entry.value.version > CLUSTER_VERSION) {
      throw new ChidoriError("NEWER_FORMAT", `The node ${entry.value.node} runs a newer Chidori.`, "Upgrade this one.");
    }
    if (entry) this.#learn(life, entry.value, entry.revision);
    return entry;
  }

  get(life: string): Member | undefined {
    return this.#known.get(life)?.member;
  }

  all(): [life: string, member: Member][] {
    return [...this.#known].map(([life, { member }]) => [life, member]);
  }

  /** The lives that may hold runs. */
  holders(): [life: string, member: Member][] {
    return this.all().filter(([, member]) => !member.absorbed);
  }

  hasLapsed(life: string): boolean {
    const known = this.#known.get(life);
    return !!known && (known.missedBeats >= LEASE_BEATS || known.member.status === "leaving");
  }

  /** The life that serves now what `life` once did. */
  async successor(life: string): Promise<string> {
    const member = this.get(life) ?? (await this.fetch(life))?.value;
    return member?.absorbed && member.heir ? this.successor(member.heir) : life;
  }

  /** Writes an entry if it is still at `revision`. */
  async write(life: string, member: Omit<Member, "version">, revision: number): Promise<boolean> {
    const entry = { ...member, version: CLUSTER_VERSION };
    try {
      const { lives } = this.#link;
      const text = JSON.stringify(entry);
      this.#learn(life, entry, await (revision === 0 ? lives.create(life, text) : lives.update(life, text, revision)));
      return true;
    } catch (error) {
      if (isConflict(error)) return false;
      throw error;
    }
  }

  /** Renews this node's own lease. False if the life has an heir. */
  async renew(life: string, member: Omit<Member, "version">): Promise<boolean> {
    for (let revision = this.#revisions.get(life) ?? 0; !this.get(life)?.heir; ) {
      if (await this.write(life, member, revision)) return true;
      revision = (await this.fetch(life))?.revision ?? 0;
    }
    return false;
  }

  /** Counts one of this node's renewals against every other lease. */
  countBeat(self: string): void {
    for (const [life, known] of this.#known) if (life !== self) known.missedBeats++;
  }

  /** After an outage, the others need time to come back too. */
  forgive(): void {
    for (const known of this.#known.values()) known.missedBeats = 0;
  }

  #learn(life: string, member: Member, revision: number): void {
    const known = this.#known.get(life);
    this.#revisions.set(life, revision);
    // An answer may be overtaken by a later one, and a takeover is never undone.
    if ((known?.member.heir && !member.heir) || (known?.member.absorbed && !member.absorbed)) return;
    this.#known.set(life, { member, missedBeats: known?.missedBeats ?? 0 });
    const was = known?.member;
    if (was?.status !== member.status || was.heir !== member.heir || !was.absorbed !== !member.absorbed)
      this.onChange();
  }
}
