import type { Clock } from "../clock.ts";
import { ChidoriError, messageOf } from "../errors.ts";
import type { Disk } from "./disk.ts";
import { Objects } from "./objects.ts";
import { Reader } from "./reader.ts";
import { RecentRecords } from "./recent-records.ts";
import { Tx } from "./tx.ts";
import { noteUnshipped, type Replica, WriteLog } from "./write-log.ts";

export const STORE_VERSION = 1;

/** LMDB can crash on a full disk, and needs room even to delete, so writing stops short of it. */
const RESERVE_BYTES = 16 * 2 ** 20;
const MOST_QUEUED_WRITES = 100_000;
const MOST_WRITES_PER_COMMIT = 4096;

/** How the runtime takes part in every commit. */
export interface CommitHooks {
  /** After the queued writes, in the same transaction. */
  complete(tx: Tx): void;
  committed(tx: Tx): void;
  /** Nothing was written, so whatever ran ahead of this commit is void. */
  failed(error: ChidoriError): void;
}

export interface CommitStats {
  durationMs: number;
  writes: number;
  actors: number;
}

interface Write {
  action(tx: Tx): unknown;
  resolve(value: unknown): void;
  reject(error: unknown): void;
  frees: boolean;
}

/** The one ordered write path. Writes that arrive during a commit share the next. */
export class Store extends Reader {
  readonly disk: Disk;
  readonly randomId: () => string;
  hooks: CommitHooks | undefined;
  /** Set in a cluster's node. */
  replica: Replica | undefined;
  onCommit: ((stats: CommitStats) => void) | undefined;
  /** Why the last commit failed, until one succeeds. */
  fault: ChidoriError | undefined;
  readonly #writeLog: WriteLog;
  readonly #recent = new RecentRecords();
  readonly #clock: Clock;
  readonly #queue: Write[] = [];
  readonly #between: (() => void)[] = [];
  #versioned: boolean;
  #wanted = false;
  #loop: Promise<void> | undefined;

  constructor(disk: Disk, clock: Clock, randomId: () => string) {
    const writeLog = new WriteLog(disk.tables);
    super(writeLog.tables, new Objects(writeLog.tables.objects));
    this.#writeLog = writeLog;
    this.disk = disk;
    this.#clock = clock;
    this.randomId = randomId;
    const version = this.meta<number>(["version"]);
    this.#versioned = version !== undefined;
    if (version !== undefined && version > STORE_VERSION) {
      throw new ChidoriError(
        "NEWER_FORMAT",
        `This store has format ${version}, which is newer than the ${STORE_VERSION} that this Chidori reads.`,
        "Upgrade Chidori to open it.",
      );
    }
  }

  /**
   * Runs `action` in the next transaction and resolves its result once that is on disk. A `ChidoriError` that it
   * throws refuses this write alone. One that `frees` space is let through when the disk is nearly full.
   */
  write<T>(action: (tx: Tx) => T, frees = false): Promise<T> {
    if (this.#queue.length >= MOST_QUEUED_WRITES) {
      return Promise.reject(new ChidoriError("OVERLOADED", "Too many writes are waiting.", "Try again shortly."));
    }
    return new Promise<T>((resolve, reject) => {
      this.#queue.push({ action, resolve: resolve as Write["resolve"], reject, frees });
      this.requestCommit();
    });
  }

  /** Asks for a commit even if no write is queued, for the sake of the hooks. */
  requestCommit(): void {
    this.#wanted = true;
    this.#loop ??= this.#commitWhileWanted();
  }

  /** Resolves when no commit is open or due. */
  async flushed(): Promise<void> {
    while (this.#loop) await this.#loop;
  }

  /** Runs `action` at a moment when this process has no transaction open or on its way. */
  betweenCommits(action: () => void): Promise<void> {
    return new Promise((resolve) => {
      this.#between.push(action, resolve);
      if (!this.#loop) this.#runBetween();
    });
  }

  async close(): Promise<void> {
    await this.flushed();
    await this.disk.close();
  }

  async #commitWhileWanted(): Promise<void> {
    do {
      await this.#commit();
      this.#runBetween();
    } while (this.#wanted);
    this.#loop = undefined;
  }

  #runBetween(): void {
    for (const action of this.#between.splice(0)) action();
  }

  async #commit(): Promise<void> {
    const startedMs = performance.now();
    let batch: Write[] | undefined;
    let tx: Tx | undefined;
    const { replica } = this;
    try {
      await this.disk.commit(() => {
        // Taken only now, so that all that arrived while the lock was awaited is in this commit.
        const isFull = !this.disk.hasRoom(RESERVE_BYTES);
        batch = isFull ? this.#takeFreeing() : this.#takeBatch();
        if (!batch) throw new Error("the disk is full");
        tx = new Tx(this.tables, this.objects, this.#clock.now(), this.randomId, this.#recent);
        tx.onlyFrees = isFull;
        this.#writeLog.begin(tx.isClustered);
        if (!this.#versioned) tx.setMeta(["version"], STORE_VERSION);
        for (const write of batch) apply(write, tx);
        this.hooks?.complete(tx);
        tx.finish();
        const written = this.#writeLog.end();
        if (written && replica) replica.prepare(written);
        else if (written) noteUnshipped(this.disk.tables, this.randomId(), written);
      });
      await replica?.ship();
    } catch (cause) {
      const remedy = "Nothing acknowledged is lost; make room or mend the disk, and try again.";
      this.fault =
        cause instanceof ChidoriError && cause.retryable
          ? cause
          : Object.assign(new ChidoriError("UNAVAILABLE", `Cannot write to the store: ${messageOf(cause)}.`, remedy), {
              cause,
            });
      for (const write of batch ?? this.#takeBatch()) write.reject(this.fault);
      this.hooks?.failed(this.fault);
      return;
    } finally {
      this.objects.transactionEnded();
    }
    if (!tx || !batch) return;
    if (!tx.onlyFrees) this.fault = undefined;
    this.#versioned = true;
    this.hooks?.committed(tx);
    for (const action of tx.afterCommit) action();
    this.onCommit?.({ durationMs: performance.now() - startedMs, writes: batch.length, actors: tx.changes.size });
  }

  #takeBatch(): Write[] {
    const batch = this.#queue.splice(0, MOST_WRITES_PER_COMMIT);
    this.#wanted = this.#queue.length > 0;
    return batch;
  }

  /** The other writes, and the hooks' work, are left for a commit that follows at once. */
  #takeFreeing(): Write[] | undefined {
    const { freeing, others = [] } = Object.groupBy(this.#queue.splice(0), (write) =>
      write.frees ? "freeing" : "others",
    );
    for (const write of others) this.#queue.push(write);
    this.#wanted = true;
    return freeing;
  }
}

function apply(write: Write, tx: Tx): void {
  try {
    const result = write.action(tx);
    tx.afterCommit.push(() => write.resolve(result));
  } catch (error) {
    if (!(error instanceof ChidoriError)) throw error;
    // The refusal may rest on an earlier write of this transaction, so it too waits for the disk.
    tx.afterCommit.push(() => write.reject(error));
  }
}
