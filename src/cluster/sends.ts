import { randomUUID } from "node:crypto";
import type { Control, Receipt, SendRequest } from "../control/control.ts";
import { RETRY_KEY_KEPT_MS } from "../control/mail.ts";
import { ChidoriError, type ErrorCode, messageOf } from "../errors.ts";
import type { Router } from "./router.ts";

const MOST_QUEUED_PER_TARGET = 100_000;
const SENDS_PER_BATCH = 512;

type Sent = Receipt | { refusal: { code: ErrorCode; message: string } };

/** The receiving end. If the node is going away, the whole batch is refused, to be sent again elsewhere. */
export const sendAll = (local: Control, requests: SendRequest[]): Promise<Sent[]> =>
  Promise.all(
    requests.map((request) =>
      local.send(request).catch((error: unknown): Sent => {
        if (!(error instanceof ChidoriError) || error.code === "UNAVAILABLE") throw error;
        return { refusal: { code: error.code, message: messageOf(error) } };
      }),
    ),
  );

/** Clients' sends go to each target in batches, one at a time, so that retries can neither repeat nor reorder them. */
export class Sends {
  readonly #router: Router;
  readonly #lanes = new Map<string, (PromiseWithResolvers<Receipt> & { request: SendRequest })[]>();

  constructor(router: Router) {
    this.#router = router;
  }

  send(request: SendRequest): Promise<Receipt> {
    const keyed = request.id === undefined ? { ...request, id: randomUUID(), idKeptMs: RETRY_KEY_KEPT_MS } : request;
    const waiting = { ...Promise.withResolvers<Receipt>(), request: keyed };
    const lane = this.#lanes.get(request.target);
    if (lane && lane.length >= MOST_QUEUED_PER_TARGET) {
      waiting.reject(
        new ChidoriError("OVERLOADED", `Too many sends to ${request.target} are waiting.`, "Try again shortly."),
      );
    } else if (lane) lane.push(waiting);
    else {
      this.#lanes.set(request.target, [waiting]);
      void this.#run(request.target);
    }
    return waiting.promise;
  }

  async #run(target: string): Promise<void> {
    const lane = this.#lanes.get(target) ?? [];
    while (lane.length > 0) {
      const batch = lane.splice(0, SENDS_PER_BATCH);
      try {
        const answers = await this.#router.to<Sent[]>(
          target,
          "sendAll",
          batch.map(({ request }) => request),
        );
        for (const [index, sent] of answers.entries()) {
          if ("refusal" in sent) batch[index]?.reject(new ChidoriError(sent.refusal.code, sent.refusal.message));
          else batch[index]?.resolve(sent);
        }
      } catch (error) {
        for (const { reject } of [...batch, ...lane.splice(0)]) reject(error);
      }
    }
    this.#lanes.delete(target);
  }
}
