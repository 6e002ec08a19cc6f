import type { Host } from "../control/host.ts";
import { messageOf } from "../errors.ts";
import { type ActorRecord, DAEMON } from "../protocol/actor.ts";
import type { Envelope } from "../protocol/parcel.ts";
import type { Key } from "../store/disk.ts";
import type { Mail } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";
import type { Written } from "../store/write-log.ts";
import type { Link } from "./link.ts";
import { NodeLog } from "./log.ts";
import type { Members } from "./members.ts";

/** The `meta` row that says that this store holds all of another life's. It passes on to this one's heir. */
export const absorbedKey = (life: string): Key => ["absorbed", life];

/** Adds another store's rows to this one. Agents, names and namespaces have one home each, so none collide. */
function absorb(tx: Tx, rows: Iterable<Written>): void {
  const of = Object.groupBy(rows, ([table]) => table);
  const parse = <T>([, , value]: Written): T => JSON.parse(value as string);
  // A run that was imported on both nodes stays as it is here.
  const isNew = ([, [id]]: Written): boolean => !tx.tables.actors.has([id as string]);
  const { actors = [], mail = [], journal = [], outbox = [], deadLetters = [], meta = [], ...plain } = of;
  for (const [table, key, value] of [...Object.values(plain).flat(), ...journal.filter(isNew)]) {
    if (!tx.tables[table].has(key)) tx.tables[table].put(key, value as string);
  }
  for (const row of meta) {
    const [, key] = row;
    const here = tx.meta<number>(key);
    tx.setMeta(key, key[0] === "delivered" ? Math.max(here ?? 0, parse(row)) : (here ?? parse(row)));
  }
  for (const record of actors.filter(isNew).map(parse<ActorRecord>)) {
    tx.insert({ ...record, driver: record.resident ? DAEMON : "", epoch: record.epoch + 1, mailCount: 0 });
  }
  for (const row of mail.filter(isNew)) tx.putMail(String(row[1][0]), parse<Mail>(row), parse<Mail>(row).seq);
  for (const row of deadLetters) tx.putDeadLetter(parse(row));
  for (const row of outbox.sort((a, b) => Number(a[1][1]) - Number(b[1][1]))) {
    const { address, parcel, origin, seq } = parse<Envelope>(row);
    tx.sendAbroad(address, parcel, { origin, seq });
  }
}

/** Takes over the lives whose leases have lapsed, one at a time. */
export class Takeovers {
  readonly #host: Host;
  readonly #link: Link;
  readonly #members: Members;
  readonly #warned = new Set<string>();
  #running: Promise<void> | undefined;

  constructor(host: Host, link: Link, members: Members) {
    this.#host = host;
    this.#link = link;
    this.#members = members;
  }

  get settled(): Promise<void> | undefined {
    return this.#running;
  }

  consider(self: string): void {
    this.#running ??= this.#takeLapsed(self).finally(() => {
      this.#running = undefined;
    });
  }

  async #takeLapsed(self: string): Promise<void> {
    for (const [life, { node }] of this.#members.holders()) {
      if (life === self || !this.#members.hasLapsed(life)) continue;
      try {
        await this.#take(self, life);
      } catch (error) {
        this.#host.log("warn", `Cannot take over ${node} yet: ${messageOf(error)}`);
      }
    }
  }

  async #take(self: string, life: string): Promise<void> {
    const { store, runtime, log: say } = this.#host;
    const members = this.#members;
    const log = new NodeLog(this.#link, life);
    await this.#yieldToLessLoaded(self, life);
    const lapsed = await members.fetch(life);
    if (!lapsed || lapsed.value.absorbed || !members.hasLapsed(life)) return;
    const { node, heir } = lapsed.value;
    // If the heir died before it was done, its own heir finishes, since only that one can tell how far it got.
    if (heir && heir !== self && !store.meta(absorbedKey(heir))) return;
    if (!heir && !(await log.last()).label?.base) {
      if (!this.#warned.has(life))
        say("error", `NATS lacks the replica of ${node}, whose agents wait for that node to come back.`);
      this.#warned.add(life);
      return;
    }
    if (heir !== self && !(await members.write(life, { ...lapsed.value, heir: self }, lapsed.revision))) return;
    await log.fence();
    if (store.meta(absorbedKey(life)) === undefined) {
      const image = await log.image();
      await store.write((tx) => {
        absorb(tx, image.rows);
        tx.setMeta(absorbedKey(life), { node, commit: image.commit });
      });
      if (!runtime.isDraining) runtime.recover();
      say("info", `Took over the agents of ${node}`);
    }
    await recordAbsorbed(this.#host, members, self, life);
    await log.purge();
  }

  /** Any node may be the heir, but the least loaded tries first. */
  async #yieldToLessLoaded(self: string, life: string): Promise<void> {
    const rivals = this.#members
      .holders()
      .filter(([other, { status }]) => other !== life && status === "active" && !this.#members.hasLapsed(other))
      .sort(([a, one], [b, two]) => one.agents - two.agents || (a < b ? -1 : 1));
    const rank = rivals.findIndex(([other]) => other === self);
    if (rank > 0) await new Promise((resolve) => setTimeout(resolve, Math.min(rank, 3) * 500));
  }
}

/** Tells the cluster where an absorbed life's agents are. */
export async function recordAbsorbed({ store }: Host, members: Members, self: string, life: string): Promise<void> {
  const { node, commit } = store.meta(absorbedKey(life)) as { node: string; commit: number };
  for (let entry = await members.fetch(life); !entry?.value.absorbed; entry = await members.fetch(life)) {
    const absorbed = { commit, at: Date.now() };
    await members.write(
      life,
      { node, status: entry?.value.status ?? "active", agents: 0, heir: self, absorbed },
      entry?.revision ?? 0,
    );
  }
}
