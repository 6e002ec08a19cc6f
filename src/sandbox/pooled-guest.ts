import { ChidoriError } from "../errors.ts";
import type { Opening } from "../guest/kernel/link.ts";
import type { Activation, GuestSpec, Report } from "../protocol/activation.ts";
import type { End } from "../protocol/journal.ts";
import type { ObjectReader } from "../protocol/program.ts";
import type { ExecutorProcess, Loss, Tenant } from "./executor-process.ts";
import { fitsMessage } from "./frames.ts";
import { parseReport, withSourcePositions } from "./reports.ts";
import type { Guest } from "./sandbox.ts";
import type { SharedExecutors } from "./shared-executors.ts";
import type { SoloExecutors } from "./solo-executors.ts";
import type { Suspects } from "./suspects.ts";

const MAX_FAILED_STARTS = 3;

export interface Pool {
  shared: SharedExecutors;
  solo: SoloExecutors;
  suspects: Suspects;
  lastGuest: number;
  closed: boolean;
}

interface Pending {
  activation: Activation;
  text: string;
  /** It holds the whole journal, so it can be given to a new guest as it is. */
  isFirst: boolean;
  failedStarts: number;
  resolve(result: Report | "lost" | Promise<Report>): void;
  reject(error: unknown): void;
}

function textOf(activation: Activation): string | undefined {
  try {
    const text = JSON.stringify(activation);
    return fitsMessage(text) ? text : undefined;
  } catch {
    return undefined;
  }
}

/** The host's side of one guest. */
export class PooledGuest implements Guest, Tenant {
  readonly #pool: Pool;
  readonly #spec: GuestSpec;
  readonly #objects: ObjectReader;
  #home: { process: ExecutorProcess; guest: number; alone: boolean } | undefined;
  #pending: Pending | undefined;
  #state: "new" | "live" | "gone" = "new";
  /** What any later activation reports, once the run has ended or diverged. */
  #final: Omit<Report, "entries"> | undefined;

  constructor(pool: Pool, spec: GuestSpec, objects: ObjectReader) {
    this.#pool = pool;
    this.#spec = spec;
    this.#objects = objects;
  }

  activate(activation: Activation): Promise<Report | "lost"> {
    if (this.#pending) throw new Error(`${this.#spec.id} has an activation already`);
    if (this.#final) return Promise.resolve({ entries: [], ...this.#final });
    if (this.#state === "gone") return Promise.resolve("lost");
    return new Promise((resolve, reject) => {
      const text = textOf(activation);
      this.#pending = {
        activation,
        text: text ?? "",
        isFirst: this.#state === "new",
        failedStarts: 0,
        resolve,
        reject,
      };
      this.#state = "live";
      if (text) this.#send();
      else this.#fail("The run's journal is too large, or nested too deeply, to replay. Use chidori.continueAsNew.");
    });
  }

  close(): void {
    this.#leave(false);
    this.#take()?.resolve("lost");
  }

  reported(text: string): void {
    const report = parseReport(text);
    if (typeof report === "string") {
      this.#fail(report);
      return;
    }
    const pending = this.#take();
    const { end, divergence } = report;
    if (end || divergence) {
      this.#final = end ? { end } : { divergence };
      this.#leave(true);
    } else if (this.#home?.alone) {
      this.#pool.solo.rest(this.#home.process);
    }
    pending?.resolve(withSourcePositions(report, this.#objects));
  }

  lost(loss: Loss): void {
    const verdict = this.#pool.suspects.charge(this.#spec.id, loss, this.#home?.alone === true);
    const pending = this.#pending;
    if (verdict && pending) {
      this.#fail(verdict);
      return;
    }
    this.#leave(true);
    if (!pending?.isFirst) {
      this.#take()?.resolve("lost");
    } else if (loss.startError !== undefined && ++pending.failedStarts >= MAX_FAILED_STARTS) {
      const cause = `The executor process does not start: ${loss.startError || "it gave no reason"}.`;
      this.#take()?.reject(new ChidoriError("UNAVAILABLE", cause, "Check free memory and the installation."));
    } else {
      this.#state = "live";
      this.#send();
    }
  }

  #send(): void {
    const pending = this.#pending;
    if (!pending) return;
    try {
      if (this.#pool.closed) throw new ChidoriError("UNAVAILABLE", "The sandbox has been closed.");
      const home = this.#home ?? this.#moveIn();
      if (!home) return;
      const { modules } = pending.activation;
      if (modules) home.process.supply(bundlesOf(modules), this.#objects);
      home.process.activate(home.guest, pending.text);
    } catch (error) {
      this.#leave(false);
      this.#take()?.reject(error);
    }
  }

  #moveIn() {
    const { suspects, shared, solo } = this.#pool;
    const spec = this.#spec;
    const alone = suspects.mustRunAlone(spec.id);
    const process = alone ? solo.acquire(() => this.#send()) : shared.choose();
    if (!process) return undefined;
    this.#home = { process, guest: ++this.#pool.lastGuest, alone };
    process.supply(bundlesOf(spec.modules), this.#objects);
    const opening: Opening = { spec, ownRealms: suspects.needsOwnRealms(spec.id) };
    process.open(this.#home.guest, JSON.stringify(opening), this);
    return this.#home;
  }

  /** `dropped` says that the executor no longer holds the guest. */
  #leave(dropped: boolean): void {
    const home = this.#home;
    this.#home = undefined;
    this.#state = "gone";
    home?.process.release(home.guest, dropped);
    if (!home?.alone) return;
    if (!this.#pending && !home.process.wasBusy) this.#pool.suspects.acquit(this.#spec.id);
    void home.process.stop();
  }

  #take(): Pending | undefined {
    const pending = this.#pending;
    this.#pending = undefined;
    return pending;
  }

  #fail(error: string): void {
    const end: End = { is: "end", at: this.#pending?.activation.events.at(-1)?.at ?? 0, error };
    this.#final = { end };
    this.#leave(false);
    this.#take()?.resolve({ entries: [], end });
  }
}

const bundlesOf = (modules: GuestSpec["modules"]): string[] => Object.values(modules).map(({ bundle }) => bundle);
