import { channel } from "node:diagnostics_channel";
import { ChidoriError, messageOf } from "../errors.ts";
import type { Activation, Report } from "../protocol/activation.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import { guestSpecOf } from "../protocol/guest-spec.ts";
import { type Entry, isEvent } from "../protocol/journal.ts";
import type { Guest } from "../sandbox/sandbox.ts";
import type { Ledger } from "./ledger.ts";
import type { World } from "./world.ts";

const RETRY_AFTER_MS = 1000;
const LONG_JOURNAL_ENTRIES = 50_000;
const replays = channel("chidori.replay");

export interface ExecutionOwner {
  readonly world: World;
  readonly record: ActorRecord;
  /** Takes in a report. The guest is shown nothing more until the returned promise, if any, has resolved. */
  reported(report: Report, isReplay: boolean): Promise<void> | undefined;
  /** The guest has finished computing, or is gone. */
  rested(): void;
}

/** Keeps a guest in step with a ledger: shows it each event once, and replays the journal whenever it is lost. */
export class Execution {
  /** An activation is out. */
  computing = false;
  /** The program must be rebuilt even if there is nothing new to show it, for what it has yet to tell. */
  owesReplay: boolean;
  readonly #owner: ExecutionOwner;
  readonly #ledger: Ledger;
  #guest: Guest | undefined;
  #program = "";
  #upgrades: number;

  constructor(owner: ExecutionOwner, ledger: Ledger, owesReplay: boolean) {
    this.#owner = owner;
    this.#ledger = ledger;
    this.owesReplay = owesReplay;
    this.#upgrades = owner.record.formerPrograms?.length ?? 0;
  }

  /** Drops a guest that runs code from before an upgrade. */
  followUpgrade({ formerPrograms = [] }: ActorRecord): void {
    if (this.#upgrades === formerPrograms.length) return;
    this.#upgrades = formerPrograms.length;
    this.close();
    this.computing = false;
    this.owesReplay = true;
  }

  /** The program has been shown everything, and has answered. */
  get isQuiet(): boolean {
    return !this.computing && !this.owesReplay && (this.#ledger.unseen.length === 0 || !!this.#ledger.end);
  }

  /** Shows the guest what is new. Only a caller that can read the journal can have a lost guest rebuilt. */
  run(readJournal?: () => Entry[]): void {
    if (this.computing || this.isQuiet) return;
    const { record, world } = this.#owner;
    if (this.#guest) {
      const modules =
        this.#program === record.program ? undefined : world.store.objects.program(record.program).modules;
      this.#activate(this.#guest, { events: this.#ledger.unseen.slice(), modules }, false);
    } else if (readJournal) this.#replay(this.#ledger.history ?? readJournal());
  }

  close(): void {
    this.#guest?.close();
    this.#guest = undefined;
  }

  #replay(journal: Entry[]): void {
    const { record, world } = this.#owner;
    const { objects } = world.store;
    if (journal.length >= LONG_JOURNAL_ENTRIES) {
      const cause = `${record.name ?? record.id} replays ${journal.length} journal entries each time that it is loaded.`;
      world.log("warn", `${cause} Call chidori.continueAsNew now and then to keep that short.`, { runId: record.root });
    }
    const spec = guestSpecOf(
      record,
      objects.program(record.program),
      objects.settings(record.settings),
      world.guestEnvironment(),
    );
    this.#guest = world.sandbox().open(spec, objects.text);
    const recorded = journal.filter((entry) => entry.is === "call" || entry.is === "return");
    this.#activate(this.#guest, { events: journal.filter(isEvent), recorded, replayed: this.#ledger.seen }, true);
  }

  async #activate(guest: Guest, activation: Activation, isReplay: boolean): Promise<void> {
    const ledger = this.#ledger;
    const shown = ledger.unseen.length;
    const startedMs = activation.replayed && replays.hasSubscribers ? performance.now() : undefined;
    this.computing = true;
    this.#program = this.#owner.record.program;
    let report: Report | "lost";
    try {
      report = await guest.activate(activation);
    } catch (error) {
      report = guest === this.#guest ? await this.#afterFault(error) : "lost";
    }
    if (guest !== this.#guest) return;
    if (report === "lost") this.close();
    else {
      if (startedMs) replays.publish({ durationMs: performance.now() - startedMs, entries: activation.events.length });
      const taking = this.#owner.reported(report, isReplay);
      if (taking) await taking;
      if (!report.divergence) ledger.seen += ledger.unseen.splice(0, shown).length;
      this.owesReplay = false;
    }
    this.computing = false;
    this.#owner.rested();
  }

  /** A sandbox that cannot start an executor is no fault of the program's, which waits for it. */
  async #afterFault(error: unknown): Promise<Report | "lost"> {
    const { clock, log } = this.#owner.world;
    if (!(error instanceof ChidoriError && error.retryable)) {
      return { entries: [], end: { is: "end", at: clock.now(), error: messageOf(error) } };
    }
    log("error", error.message, { runId: this.#owner.record.root });
    await new Promise<void>((resolve) => clock.after(RETRY_AFTER_MS, resolve));
    return "lost";
  }
}
