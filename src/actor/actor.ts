import { ChidoriError } from "../errors.ts";
import type { Report } from "../protocol/activation.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import type { Result } from "../protocol/journal.ts";
import { type Reader, unlessDamaged } from "../store/reader.ts";
import type { Tx } from "../store/tx.ts";
import { charge } from "./budget.ts";
import { goDown } from "./ending.ts";
import { Execution, type ExecutionOwner } from "./execution.ts";
import type { Flight, FlightOwner } from "./flight.ts";
import { Flights } from "./flights.ts";
import type { HeadStart } from "./head-start.ts";
import { Inbox } from "./inbox.ts";
import { argsOf, LATEST_MS, Ledger, type Pending } from "./ledger.ts";
import { type PinFaults, pinModules, pinnedFile } from "./pins.ts";
import { mailboxOf, tell } from "./post.ts";
import { conclude, standingJournal } from "./recovery.ts";
import type { CallContext, Settlement } from "./store-call.ts";
import { earliestWait, summarise } from "./summary.ts";
import type { World } from "./world.ts";

export interface Scheduler {
  /** No more outside calls may start. */
  readonly isDraining: boolean;
  /** Has the actor stepped in the next commit. */
  touch(actor: Actor): void;
  /** The same within a few tens of milliseconds, for an actor that will most likely be touched before then. */
  touchSoon(actor: Actor): void;
}

const NEVER_SETTLES = "The agent waits for a promise that nothing can settle: it has no call or timer outstanding.";

/**
 * One life of an actor in memory, from being loaded until it ends, is wound back or is forgotten. Between commits it
 * runs ahead of the disk; all that it does to the store happens in `step`, and nothing leaves before that is durable.
 */
export class Actor implements ExecutionOwner, FlightOwner {
  readonly world: World;
  readonly epoch: number;
  record: ActorRecord;
  readonly #scheduler: Scheduler;
  readonly #ledger: Ledger;
  readonly #execution: Execution;
  readonly #flights: Flights;
  readonly #inbox: Inbox;
  readonly #edits: ((tx: Tx, actor: ActorRecord) => void)[] = [];
  #timerAt: number | undefined;
  /** The guest has told the unrecorded parts of the open calls. */
  #hasPayloads = false;
  /** The transaction that loaded it is on disk. Until then the store still shows the mail that its last life took. */
  #isLoaded = false;
  #closed = false;

  constructor(world: World, scheduler: Scheduler, tx: Tx, record: ActorRecord, headStart?: HeadStart) {
    this.world = world;
    this.record = record;
    this.#scheduler = scheduler;
    this.#ledger = new Ledger(tx.journal(record), record.seen, world.calls);
    this.#execution = new Execution(this, this.#ledger, record.busy && !this.#ledger.end);
    this.#flights = new Flights(this, this.#ledger, (pending, result) => this.#landed(pending, result));
    this.#inbox = new Inbox(mailboxOf(tx, record).id);
    this.#timerAt = record.timerAt;
    this.#flights.recheck(record);
    this.epoch = ++record.epoch;
    if (headStart) this.#execution.continueFrom(headStart);
    tx.afterCommit.push(() => {
      this.#isLoaded = true;
    });
  }

  get isFlying(): boolean {
    return this.#flights.isFlying;
  }

  get isComputing(): boolean {
    return this.#execution.computing;
  }

  get canForget(): boolean {
    return this.#flights.canForget;
  }

  /** Brings the store up to date with the actor, and the actor with the store. */
  step(tx: Tx, actor: ActorRecord): void {
    this.record = actor;
    const [ledger, execution, flights] = [this.#ledger, this.#execution, this.#flights];
    this.#inbox.commit(tx, actor);
    for (const change of this.#edits.splice(0)) change(tx, actor);
    execution.followUpgrade(actor);
    if (actor.orders) this.#obey(tx, actor);
    for (const pending of ledger.unstarted.splice(0)) this.#ask(tx, pending, pending.handler?.start);
    flights.runChecks(tx, actor);
    if (flights.hasDue && !this.#hasPayloads) execution.owesReplay = true;
    if (execution.isQuiet && !ledger.end && !actor.stopping) this.#deliver(tx, actor);
    this.#inbox.commit(tx, actor);
    if (ledger.unstored.length > 0) tx.append(actor.id, ledger.unstored.splice(0));

    const { stopping } = actor;
    const isOver = ledger.end !== undefined && ledger.outside.size === 0 && !execution.computing;
    if (!stopping && !isOver) {
      if (this.#hasPayloads && !this.#scheduler.isDraining) flights.launch(tx);
      execution.run(() => standingJournal(tx, actor));
    }
    ledger.history = undefined;
    for (const question of actor.questions) question.attended = this.world.attends(actor, question) || undefined;
    const busy = isOver || !!stopping || !execution.isQuiet || flights.hasDue || flights.isFlying;
    summarise(tx, actor, ledger, { busy, quiet: execution.isQuiet, timerAt: this.#timerAt });
    if (actor.starting && ledger.seen > 0 && !execution.owesReplay && ledger.end?.error === undefined) {
      actor.starting = undefined;
      tell(tx, actor.supervisor as string, { do: "child-up", id: actor.id });
    }

    if (stopping && !(isOver && ledger.end?.value !== undefined)) {
      const isWorking = flights.isFlying || execution.computing;
      if (!isWorking || tx.now >= stopping.deadline) goDown(tx, actor, stopping.as, stopping.reason);
    } else if (isOver && ledger.end) {
      actor.epoch++;
      conclude(tx, actor, ledger.end);
    }
  }

  /** Forgets the actor. Calls in flight are aborted, and whatever was not stored is void. */
  close(): void {
    this.#closed = true;
    this.#execution.close();
    this.#flights.close();
  }

  reported(report: Report, isReplay: boolean): Promise<void> | undefined {
    const pinning = pinModules(this, report.entries);
    if (pinning) return pinning.then((faults) => this.#takeIn(report, isReplay, faults));
    this.#takeIn(report, isReplay);
    return undefined;
  }

  rested(): void {
    if (this.#closed) return;
    if (!this.record.stopping) {
      if (this.#execution.isQuiet && !this.#ledger.end) this.#deliverEarly();
      this.#execution.run();
    }
    this.#scheduler.touch(this);
  }

  checkSoon(flight: Flight): void {
    this.#flights.checkSoon(flight);
    this.#scheduler.touch(this);
  }

  editSoon(change: (tx: Tx, actor: ActorRecord) => void): void {
    this.#edits.push(change);
    this.#scheduler.touch(this);
  }

  pinnedFile(path: string): Promise<string> {
    return pinnedFile(this, path);
  }

  #takeIn(report: Report, isReplay: boolean, faults?: PinFaults): void {
    const ledger = this.#ledger;
    const now = this.world.clock.now();
    if (report.divergence) {
      if (!ledger.end) ledger.record({ is: "end", at: now, error: report.divergence.message, diverged: true });
      this.#flights.abandonDue();
      return;
    }
    for (const entry of report.entries) {
      const pending = ledger.record(entry);
      if (!pending) continue;
      const error = faults?.get(pending.call.seq);
      if (error) ledger.settle(pending, { error }, now);
      else if (!pending.handler) this.#flights.add(pending);
      else if (pending.handler.start) ledger.unstarted.push(pending);
    }
    for (const seq in report.payloads) {
      const pending = ledger.pending.get(Number(seq));
      if (pending) pending.payload = report.payloads[Number(seq)];
    }
    for (const seq of report.aborts ?? []) {
      const pending = ledger.pending.get(seq);
      if (pending && !pending.handler) this.#settle(pending, { error: "The call was aborted." });
    }
    // A replay that was cut short by a limit has not told what the open calls need.
    if (isReplay && !this.#hasPayloads && report.end?.error && !report.payloads && report.entries.length === 0)
      this.#flights.abandonDue();
    if (report.end && !ledger.end) ledger.record(report.end);
    this.#hasPayloads = true;
    this.#timerAt =
      report.wakeAt === undefined || ledger.end ? undefined : Math.min(Math.ceil(report.wakeAt), LATEST_MS);
  }

  #landed(pending: Pending, result: Result): void {
    this.#settle(pending, result);
    if (!this.record.stopping) this.#execution.run();
    // A result that was paid for is stored at once. Any other can share a commit with the call that follows it.
    if (this.#execution.computing && !result.usage) this.#scheduler.touchSoon(this);
    else this.#scheduler.touch(this);
  }

  #settle(pending: Pending, settlement: Settlement): void {
    const result = "takes" in settlement ? this.#inbox.take(settlement.takes) : settlement;
    this.#ledger.settle(pending, result, this.world.clock.now());
    if (pending.handler) return;
    this.#flights.cancel(pending);
    if (pending.call.fn === "tool") this.#edits.push((_tx, actor) => (actor.toolCalls = (actor.toolCalls ?? 0) + 1));
    const { usage } = result;
    if (usage || this.record.budgets) this.#edits.push((tx, actor) => charge(tx, actor, pending.key, usage));
  }

  #obey(tx: Tx, actor: ActorRecord): void {
    const { orders = [] } = actor;
    actor.orders = undefined;
    for (const order of orders) {
      if (order.do === "recheck") this.#flights.recheck(actor);
      else if (order.do === "stop") {
        const deadline = Math.min(tx.now + order.graceMs, actor.stopping?.deadline ?? LATEST_MS);
        actor.stopping = { as: order.as, reason: order.reason, graceMs: order.graceMs, deadline };
      } else if (order.do === "settle") {
        const pending = this.#ledger.byKey(order.key);
        if (pending) this.#settle(pending, order.outcome);
      }
    }
  }

  /** Puts one of a store call's questions to it, and settles the call if there is an answer. */
  #ask(
    tx: Tx,
    pending: Pending,
    question: ((args: ReturnType<typeof argsOf>, context: CallContext) => Settlement | undefined) | undefined,
  ): void {
    const { call, key, payload } = pending;
    let settlement: Settlement | undefined;
    try {
      settlement = question?.(argsOf(pending), { tx, actor: this.record, seq: call.seq, key, payload });
    } catch (error) {
      if (!(error instanceof ChidoriError)) throw error;
      settlement = { error: error.message };
    }
    if (settlement) this.#settle(pending, settlement);
    this.#inbox.commit(tx, this.record);
  }

  /**
   * Gives an idle program the next thing that is due. Messages go one at a time, so that a program which ends on
   * one leaves the next in its mailbox.
   */
  #deliver(tx: Tx, actor: ActorRecord): void {
    const ledger = this.#ledger;
    const owner = mailboxOf(tx, actor);
    if ((owner.mailCount > 0 && this.#takeMail(tx)) || this.#fireTimer(tx.now)) return;
    const overdue = [...ledger.timed].filter(
      ({ deadline = 0 }) => deadline <= Math.min(tx.now, this.#timerAt ?? tx.now),
    );
    overdue.sort((a, b) => (a.deadline as number) - (b.deadline as number));
    for (const pending of overdue) {
      ledger.timed.delete(pending);
      this.#ask(tx, pending, pending.handler?.onTimeout);
    }
    for (const listener of ledger.listeners) this.#ask(tx, listener, listener.handler?.onIdle);
    if (owner !== actor && ledger.listeners.size > 0 && !owner.borrowers?.includes(actor.id)) {
      tx.edit(owner.id).borrowers = [...(owner.borrowers ?? []), actor.id];
    }
    if (ledger.pending.size === 0 && ledger.unseen.length === 0 && this.#timerAt === undefined) {
      ledger.record({ is: "end", at: tx.now, error: NEVER_SETTLES });
    }
  }

  /** Delivers what it safely can without waiting for a transaction. The rest is left to the next step. */
  #deliverEarly(): void {
    const { mailCount, kind, borrowers } = this.record;
    const sharesMailbox = kind === "branch" || borrowers !== undefined;
    if (mailCount === 0) this.#fireTimer(this.world.clock.now());
    else if (this.#isLoaded && !sharesMailbox) unlessDamaged(() => this.#takeMail(this.world.store));
  }

  #takeMail(store: Reader): boolean {
    const match = this.#inbox.match(store, this.#ledger.listeners);
    if (match) this.#settle(match.listener, { takes: match.mail });
    return match !== undefined;
  }

  /** Fires the program's timer if it is due, and no wait is due before it. */
  #fireTimer(nowMs: number): boolean {
    const timerAt = this.#timerAt;
    if (timerAt === undefined || timerAt > nowMs || (earliestWait(this.#ledger)?.deadline ?? timerAt) < timerAt)
      return false;
    this.#ledger.fireTimer(nowMs);
    return true;
  }
}
