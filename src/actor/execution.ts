import { channel } from "node:diagnostics_channel";
import { ChidoriError, messageOf } from "../errors.ts";
import type { Report } from "../protocol/activation.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import { guestSpecOf } from "../protocol/guest-spec.ts";
import { type Entry, isEvent } from "../protocol/journal.ts";
import type { Guest } from "../sandbox/sandbox.ts";
import type { HeadStart } from "./head-start.ts";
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

  /** Carries on with a guest that was shown its `begin` before the actor was stored. */
  continueFrom({ guest, reporting, report }: HeadStart): void {
    this.#guest = guest;
    this.#program = this.#owner.record.program;
    if (report === undefined || report === "lost") this.#await(guest, reporting, true);
    else this.#take(report, 1, true)?.then(() => this.#owner.rested());
  }

  /** Shows the guest what is new. Only a caller that can read the journal can have a lost guest rebuilt. */
  run(readJournal?: () => Entry[]): void {
    if (this.computing || this.isQuiet) return;
    const { record, world } = this.#owner;
    if (this.#guest) {
      const modules =
        this.#program === record.program ? undefined : world.store.objects.program(record.program).modules;
      this.#await(this.#guest, this.#guest.activate({ events: this.#ledger.unseen.slice(), modules }), false);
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
    const events = journal.filter(isEvent);
    const reporting = this.#guest.activate({ events, recorded, replayed: this.#ledger.seen });
    if (this.#ledger.seen > 0 && replays.hasSubscribers) {
      const startedMs = performance.now();
      const publish = (): void =>
        replays.publish({ durationMs: performance.now() - startedMs, entries: events.length });
      reporting.then(publish, () => {});
    }
    this.#await(this.#guest, reporting, true);
  }

  async #await(guest: Guest, reporting: Promise<Report | "lost">, isReplay: boolean): Promise<void> {
    const shown = this.#ledger.unseen.length;
    this.computing = true;
    this.#program = this.#owner.record.program;
    let report: Report | "lost";
    try {
      report = await reporting;
    } catch (error) {
      report = guest === this.#guest ? await this.#afterFault(error) : "lost";
    }
    if (guest !== this.#guest) return;
    if (report === "lost") {
      this.close();
      this.computing = false;
    } else {
      const pinning = this.#take(report, shown, isReplay);
      if (pinning) await pinning;
    }
    this.#owner.rested();
  }

  /** Takes in the report on `shown` events. Returns a promise only if modules must be pinned first. */
  #take(report: Report, shown: number, isReplay: boolean): Promise<void> | undefined {
    const finish = (): undefined => {
      if (!report.divergence) this.#ledger.seen += this.#ledger.unseen.splice(0, shown).length;
      this.owesReplay = this.computing = false;
    };
    this.computing = true;
    return this.#owner.reported(report, isReplay)?.then(finish) ?? finish();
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
