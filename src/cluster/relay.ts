// Carries the outbox to other nodes. A parcel leaves it only once its receiver has committed it, replica included,
// and the receiver drops repeats by their stamps, so each arrives once and in order whichever node dies.
import { tell, tellMonitor } from "../actor/post.ts";
import type { Settlement } from "../actor/store-call.ts";
import { keeperKey } from "../calls/abroad.ts";
import type { Host } from "../control/host.ts";
import { objectsUsedBy } from "../control/images.ts";
import { ChidoriError, messageOf } from "../errors.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import type { Envelope, RelayedCall } from "../protocol/parcel.ts";
import type { Key } from "../store/disk.ts";
import { keyPart } from "../store/keys.ts";
import type { Tx } from "../store/tx.ts";
import type { Router } from "./router.ts";

const PARCELS_PER_DELIVERY = 256;
const RETRY_AFTER_MS = 1000;

export interface Delivery {
  envelopes: Envelope[];
  /** The code and settings of the agents that they spawn. */
  objects?: Record<string, string>;
}

const spawnerIn = ({ parcel }: Envelope): RelayedCall["caller"] | undefined =>
  "call" in parcel && parcel.call.fn === "spawn_agent" ? parcel.call.caller : undefined;

function makeCall({ calls }: Host, tx: Tx, { fn, args, seq, key, caller, timedOut }: RelayedCall): void {
  const context = { tx, actor: { ...caller } as ActorRecord, seq, key, payload: undefined, isRelayed: true } as const;
  let outcome: Settlement | undefined;
  try {
    outcome = calls.get(fn)?.[timedOut ? "onTimeout" : "start"]?.(args, context);
  } catch (error) {
    if (!(error instanceof ChidoriError)) throw error;
    outcome = { error: error.message };
  }
  if (outcome && !("takes" in outcome)) tell(tx, caller.id, { do: "settle", key, outcome });
}

/** The receiving end. */
export function takeDelivery(host: Host, { envelopes, objects }: Delivery): Promise<void> {
  return host.store.write((tx) => {
    if (objects) tx.objects.putAll(objects);
    for (const { address, parcel, origin, seq } of envelopes) {
      // What is for an actor that is gone ends here. An order settles one call, so a repeat of it does no harm.
      if ("to" in parcel && tx.readable([parcel.to]).length === 0) continue;
      if ("order" in parcel) {
        tell(tx, parcel.to, parcel.order);
        continue;
      }
      const mark = ["delivered", origin, keyPart(address)];
      if (seq <= (tx.meta<number>(mark) ?? 0)) continue;
      tx.setMeta(mark, seq);
      if (address.startsWith("memory:") && !tx.meta(keeperKey(address))) tx.setMeta(keeperKey(address), address);
      if ("down" in parcel) tellMonitor(tx, parcel.to, parcel.down);
      else makeCall(host, tx, parcel.call);
    }
  });
}

/** The sending end: a lane for each address that has parcels, so that a dead node holds up only its own. */
export class Relay {
  readonly #host: Host;
  readonly #router: Router;
  /** Whether more has been queued since the lane last read the outbox. */
  readonly #lanes = new Map<string, { hasMore: boolean }>();
  readonly #shipped: () => Promise<void>;
  #closed = false;

  /** `shipped` resolves once all that the store shows is in the replica too. */
  constructor(host: Host, router: Router, shipped: () => Promise<void>) {
    this.#host = host;
    this.#router = router;
    this.#shipped = shipped;
  }

  /** Opens a lane for everything in the outbox. */
  recover(): void {
    const { outbox } = this.#host.store.tables;
    for (
      let [row] = outbox.scan([], { limit: 1 });
      row;
      [row] = outbox.scan([], { after: [row.key[0] as string, Number.MAX_SAFE_INTEGER], limit: 1 })
    ) {
      this.wake((JSON.parse(row.value) as Envelope).address);
    }
  }

  wake(address: string): void {
    const open = this.#lanes.get(address);
    if (open) open.hasMore = true;
    else void this.#run(address);
  }

  close(): void {
    this.#closed = true;
  }

  async #run(address: string): Promise<void> {
    const { store, log } = this.#host;
    const lane = { hasMore: true };
    this.#lanes.set(address, lane);
    let after: Key | undefined;
    const removals: Promise<void>[] = [];
    while (lane.hasMore && !this.#closed) {
      try {
        const rows = store.tables.outbox.scan([keyPart(address)], { after, limit: PARCELS_PER_DELIVERY });
        lane.hasMore = rows.length === PARCELS_PER_DELIVERY;
        if (rows.length > 0) {
          await this.#shipped();
          await this.#deliver(
            address,
            rows.map((row) => JSON.parse(row.value)),
          );
          after = rows.at(-1)?.key;
          removals.push(store.write((tx) => rows.forEach((row) => void tx.tables.outbox.remove(row.key))));
          removals.at(-1)?.catch(() => {});
        }
        // The lane stays open until what it delivered has left the outbox, or the next would deliver it again.
        if (!lane.hasMore) await Promise.all(removals.splice(0));
      } catch (error) {
        if (!(error instanceof ChidoriError && error.retryable))
          log("error", `Cannot reach ${address}: ${messageOf(error)}`);
        await new Promise((resolve) =>
          setTimeout(resolve, error instanceof ChidoriError && error.retryable ? 50 : RETRY_AFTER_MS),
        );
        after = undefined;
        lane.hasMore = true;
      }
    }
    this.#lanes.delete(address);
  }

  async #deliver(address: string, envelopes: Envelope[]): Promise<void> {
    const { store } = this.#host;
    const router = this.#router;
    const spawners = envelopes.flatMap((envelope) => spawnerIn(envelope) ?? []) as ActorRecord[];
    const life = await (spawners.length > 0 || address.startsWith("memory:")
      ? router.claim(address)
      : router.locate(address));
    const needed = life === router.self || spawners.length === 0 ? undefined : [...objectsUsedBy(store, spawners)];
    const objects = needed && Object.fromEntries(needed.map((object) => [object, store.objects.text(object)]));
    await router.at(life, "deliver", { envelopes, objects } satisfies Delivery);
  }
}
