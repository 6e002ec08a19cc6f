// Copies runs to the mirror behind the commits that change them. Nothing but a process's exit waits for it.
import { setTimeout as sleep } from "node:timers/promises";
import type { Host } from "../control/host.ts";
import { messageOf } from "../errors.ts";
import type { CommitHooks } from "../store/store.ts";
import type { Backend } from "./backend.ts";
import { AT_ONCE, inBatches } from "./batches.ts";
import { nextSegment } from "./next-segment.ts";
import { type Cursor, cursorOf, dueOf, dueRuns, forget, hasMet, markChanges, markCopied, meet } from "./outbox.ts";
import { CODE_FOLDER, isSegmentName, pack, revisionOf } from "./segments.ts";

/** Between rounds, so that the commits of a busy run share a segment. */
const PAUSE_MS = 100;
/** With no commit of its own, a process still looks for what a dead one left. */
const IDLE_MS = 5000;
const LONGEST_BACKOFF_MS = 10_000;
/** A large run rests for this many times as long as it took to read, so copying takes a bounded share of the thread. */
const REST_FACTOR = 20;
/** How long an exit goes on trying a mirror that takes nothing. */
const PATIENCE_MS = 1500;
/** For this long after a change, the next segment builds on its copy without checking that it is still there. */
const TRUSTED_FOR_MS = 5000;
const MOST_REMEMBERED_OBJECTS = 10_000;
const MOST_RUNS_MEASURED = 10_000;

export class Copier {
  readonly #host: Host;
  readonly #backend: Backend;
  /** Code that is in the mirror or on its way. */
  readonly #objects = new Map<string, Promise<void>>();
  readonly #restingUntil = new Map<string, number>();
  readonly #closing = new AbortController();
  readonly #loop: Promise<void>;
  #hasNews = true;
  /** Where the last round gave up. The next goes on from there, so that runs that keep failing hold up no others. */
  #after: string | undefined;
  #problem: string | undefined;
  #progressAt = 0;

  constructor(host: Host, backend: Backend) {
    this.#host = host;
    this.#backend = backend;
    const inner = host.store.hooks as CommitHooks;
    host.store.hooks = {
      complete(tx) {
        inner.complete(tx);
        markChanges(tx);
      },
      committed: (tx) => {
        this.#hasNews ||= tx.changes.size > 0;
        inner.committed(tx);
      },
      failed: (error) => inner.failed(error),
    };
    this.#loop = this.#follow();
  }

  /** The age of the oldest change that the mirror lacks. Ids sort by age, so the first runs are the ones to look at. */
  lagMs(): number {
    const now = this.#host.clock.now();
    return now - Math.min(now, ...dueRuns(this.#host.store, MOST_RUNS_MEASURED).map(({ since }) => since));
  }

  /** Copies what is due for as long as the mirror takes it. Call it after the last commit, with the store still open. */
  async close(): Promise<void> {
    this.#progressAt = performance.now();
    const isPatient = () => performance.now() - this.#progressAt < PATIENCE_MS;
    // The daemon has promised to stop promptly; a command also waits out a slow request.
    const watch = setInterval(
      () => !isPatient() && this.#host.runtime.drivers.isDaemon && this.#backend.close(),
      PAUSE_MS,
    );
    this.#closing.abort();
    await this.#loop;
    this.#restingUntil.clear();
    while (this.#owed().length > 0 && (isPatient() || !this.#problem)) {
      if (!(await this.#round())) await sleep(PAUSE_MS);
    }
    clearInterval(watch);
    this.#backend.close();
    const { length } = this.#owed();
    if (length === 0) return;
    const runs = length === 1 ? "1 run is" : `${length} runs are`;
    const remedy = "Nothing is lost: the next command or daemon here with CHIDORI_RUN_STORE set makes the copy.";
    this.#host.log("warn", `${runs} not in the mirror ${this.#backend.label} yet: ${this.#problem}. ${remedy}`);
  }

  async #follow(): Promise<void> {
    const { signal } = this.#closing;
    let backoffMs = 0;
    for (let roundAt = 0; ; ) {
      await sleep(backoffMs || PAUSE_MS, undefined, { signal, ref: false }).catch(() => {});
      if (signal.aborted) return;
      if (!this.#hasNews && backoffMs === 0 && performance.now() - roundAt < IDLE_MS) continue;
      this.#hasNews = false;
      roundAt = performance.now();
      const isWell = await this.#round();
      if (isWell && backoffMs > 0) this.#host.log("info", `The mirror ${this.#backend.label} takes copies again.`);
      if (!isWell && backoffMs === 0 && !signal.aborted) {
        this.#host.log("warn", `Cannot copy to the mirror ${this.#backend.label}: ${this.#problem}. Still trying.`);
      }
      backoffMs = isWell ? 0 : Math.min(2 * (backoffMs || PAUSE_MS), LONGEST_BACKOFF_MS);
    }
  }

  #owed(): string[] {
    return dueRuns(this.#host.store).flatMap(({ runId }) => (this.#isMine(runId) ? [runId] : []));
  }

  /** A run that another live process drives is that one's to copy. */
  #isMine(runId: string): boolean {
    const { store, runtime } = this.#host;
    try {
      const root = store.actor(runId);
      return root === undefined || !runtime.drivers.isDrivenElsewhere(store, root);
    } catch {
      // A damaged record is reported by the attempt to copy it.
      return true;
    }
  }

  /** Copies each run that is due, once. Resolves whether all went well. */
  async #round(): Promise<boolean> {
    const { store } = this.#host;
    for (const [runId, until] of this.#restingUntil) if (until < performance.now()) this.#restingUntil.delete(runId);
    this.#hasNews ||= this.#restingUntil.size > 0;
    let isWell = true;
    for (;;) {
      const page = dueRuns(store, AT_ONCE, this.#after).map(({ runId }) => runId);
      this.#after = page.length === AT_ONCE ? page.at(-1) : undefined;
      const ready = page.filter((runId) => !this.#restingUntil.has(runId) && this.#isMine(runId));
      const results = await Promise.allSettled(ready.map((runId) => this.#copy(runId)));
      const failures = results.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
      if (failures.length > 0) {
        isWell = false;
        this.#problem = messageOf(failures[0]).replace(/\.$/, "");
      }
      if (this.#after === undefined || (failures.length > 0 && failures.length === ready.length)) break;
    }
    if (isWell) this.#problem = undefined;
    return isWell;
  }

  async #copy(id: string): Promise<void> {
    const { store, clock, dir } = this.#host;
    const backend = this.#backend;
    // It has moved to another node.
    if (!store.actor(id)) return store.write((tx) => void (tx.actor(id) || forget(tx, id)), true);
    const cursor = await this.#checkedCursor(id);
    const [startedAt, readAt] = [performance.now(), clock.now()];
    const revision = dueOf(store, id)?.revision;
    // Another process has just copied it.
    if (revision === undefined) return;
    const copy = nextSegment(store, { id, revision, cursor: cursor.usable }, { mirror: backend.label, dir });
    const restMs = (performance.now() - startedAt) * REST_FACTOR;
    if (restMs > PAUSE_MS && !this.#closing.signal.aborted) this.#restingUntil.set(id, startedAt + restMs);

    await inBatches(copy.objects, (address) => this.#putObject(address));
    await backend.put(id, copy.name, await pack(copy.text));
    // Noted before anything is removed, so that the cursor never points at a chain that is gone.
    await store.write((tx) => markCopied(tx, id, cursor.stored, copy.cursor, readAt), true);
    this.#progressAt = performance.now();
    if (!copy.isWhole || !cursor.stored) return;
    const older = (await backend.names(id)).filter((name) => isSegmentName(name) && revisionOf(name) < revision);
    await inBatches(older, (name) => backend.remove(id, name));
  }

  /** While a run was quiet here, another node may have copied it, or someone may have emptied the mirror. */
  async #checkedCursor(id: string): Promise<{ stored: Cursor | undefined; usable: Cursor | undefined }> {
    const stored = cursorOf(this.#host.store, id);
    if (!stored?.chain || this.#host.clock.now() - stored.revision < TRUSTED_FOR_MS) return { stored, usable: stored };
    const last = (await this.#backend.names(id)).filter(isSegmentName).sort().at(-1);
    if (last === undefined) this.#objects.clear();
    return { stored, usable: last === stored.chain.last ? stored : undefined };
  }

  #putObject(address: string): Promise<void> {
    if (this.#objects.size > MOST_REMEMBERED_OBJECTS) this.#objects.clear();
    let put = this.#objects.get(address);
    if (!put) {
      put = pack(this.#host.store.objects.text(address)).then((bytes) =>
        this.#backend.put(CODE_FOLDER, address, bytes),
      );
      put.catch(() => this.#objects.delete(address));
      this.#objects.set(address, put);
    }
    return put;
  }
}

export async function startCopier(host: Host, backend: Backend): Promise<Copier> {
  const { store, runtime } = host;
  // A run that a killed process was driving is this one's to copy, once that process is known to be dead.
  await Promise.all(store.drivers().map(({ id }) => runtime.drivers.ring(id)));
  if (!hasMet(store, backend.label)) await store.write((tx) => meet(tx, backend.label), true);
  return new Copier(host, backend);
}
