import type { EffectHost, PromptEvent } from "../effects/effect.ts";
import { decide, denialMessage } from "../effects/policy.ts";
import { ChidoriError, messageOf } from "../errors.ts";
import { type ActorRecord, runSeq } from "../protocol/actor.ts";
import type { Result } from "../protocol/journal.ts";
import type { Json } from "../protocol/json.ts";
import { checkNesting } from "../protocol/limits.ts";
import type { Settings } from "../protocol/settings.ts";
import type { Tx } from "../store/tx.ts";
import { seekApproval } from "./approvals.ts";
import { reserve } from "./budget.ts";
import type { Pending } from "./ledger.ts";
import type { World } from "./world.ts";

/** `pass` lets the call go on once the transaction is on disk; `wait` and `asked` hold it until it is rechecked. */
type Check = (tx: Tx, actor: ActorRecord) => "pass" | "wait" | "asked";

export interface FlightOwner {
  readonly world: World;
  /** The actor as of its last step. */
  readonly record: ActorRecord;
  /** Has `flight.check` run in the actor's next step. */
  checkSoon(flight: Flight): void;
  /** Has `change` applied in the actor's next step. */
  editSoon(change: (tx: Tx, actor: ActorRecord) => void): void;
  pinnedFile(path: string): Promise<string>;
}

export function countDenial(actor: ActorRecord, message: string): void {
  actor.denials = { count: (actor.denials?.count ?? 0) + 1, last: message };
}

/** One outside call being performed, and the host as its effect sees it. */
export class Flight implements EffectHost {
  readonly pending: Pending;
  /** It is held by a question, so its actor is idle as far as this call goes. */
  asked = false;
  /** It has not been let do anything yet, so starting it over would repeat nothing. */
  untouched = true;
  readonly #owner: FlightOwner;
  #controller: AbortController | undefined;
  #aborted = false;
  #gate: { check: Check; resolve(): void; reject(error: unknown): void } | undefined;

  constructor(owner: FlightOwner, pending: Pending) {
    this.#owner = owner;
    this.pending = pending;
  }

  get runId(): string {
    return this.#owner.record.root;
  }

  get seq(): number {
    return runSeq(this.#owner.record, this.pending.call.seq);
  }

  get idempotencyKey(): string {
    return `${this.#owner.record.id}-${this.pending.key}`;
  }

  get settings(): Settings {
    return this.#owner.world.store.objects.settings(this.#owner.record.settings);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#aborted) this.#controller.abort();
    return this.#controller.signal;
  }

  get followed(): boolean {
    return this.#owner.world.events.followed(this.runId);
  }

  /** Never rejects. */
  async perform(): Promise<Result> {
    const { call, payload } = this.pending;
    try {
      const effect = this.#owner.world.effects.get(call.fn);
      if (!effect) return { error: `There is no host call named ${call.fn}.` };
      const result = await effect({ args: call.args, payload }, this);
      checkNesting(result.value, `The result of ${call.fn}`);
      return result;
    } catch (error) {
      return { error: messageOf(error) };
    }
  }

  abort(): void {
    this.#aborted = true;
    this.#controller?.abort();
    this.#gate?.reject(new Error("aborted"));
    this.#gate = undefined;
  }

  /** Runs the check that the call is held by, if any. False if it is still held. */
  check(tx: Tx, actor: ActorRecord): boolean {
    const gate = this.#gate;
    if (!gate) return true;
    try {
      const verdict = gate.check(tx, actor);
      this.asked = verdict === "asked";
      if (verdict !== "pass") return false;
      tx.afterCommit.push(gate.resolve);
    } catch (error) {
      if (!(error instanceof ChidoriError)) throw error;
      this.asked = false;
      gate.reject(error);
    }
    this.#gate = undefined;
    return true;
  }

  async authorize(target: string, args: Json): Promise<void> {
    const { policy, autoApprove } = this.#owner.world;
    const { decision, reason = null } = decide([policy, ...this.settings.policies], target, args);
    if (decision === "never_allow") {
      const message = denialMessage(target, reason);
      this.#owner.editSoon((_tx, actor) => countDenial(actor, message));
      this.warn(message);
      throw new Error(message);
    }
    if (decision === "ask_before" && !autoApprove) {
      await this.#hold((tx, actor) => seekApproval(tx, actor, this.#call, { target, args, reason }));
    }
    if (this.#aborted) throw new Error("aborted");
    this.untouched = false;
  }

  atMostOnce(): Promise<void> {
    return this.#hold((_tx, actor) => {
      if (actor.sent?.includes(this.pending.key)) {
        const cause = "outcome unknown: a crash cut this request off, and atMostOnce forbids sending it again.";
        throw new ChidoriError("WRONG_STATE", cause, "Ask the receiver whether it arrived.");
      }
      actor.sent = [...(actor.sent ?? []), this.pending.key];
      return "pass";
    });
  }

  async reserve(estimate: Parameters<EffectHost["reserve"]>[0]): Promise<void> {
    if (!this.#owner.record.budgets) return;
    const cost = await estimate();
    await this.#hold((tx, actor) => reserve(tx, actor, this.#call, cost));
  }

  pinnedFile(path: string): Promise<string> {
    return this.#owner.pinnedFile(path);
  }

  emit(event: PromptEvent): void {
    this.#owner.world.events.emit({ type: "prompt", actor: this.#owner.record, event });
  }

  warn(text: string): void {
    this.#owner.world.events.emit({ type: "warning", actor: this.#owner.record, text });
  }

  get #call(): { seq: number; key: string } {
    return { seq: this.pending.call.seq, key: this.pending.key };
  }

  #hold(check: Check): Promise<void> {
    if (this.#aborted) return Promise.reject(new Error("aborted"));
    return new Promise((resolve, reject) => {
      this.#gate = { check, resolve, reject };
      this.#owner.checkSoon(this);
    });
  }
}
