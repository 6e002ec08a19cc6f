import type { Loss } from "./executor-process.ts";
import type { Fault } from "./frames.ts";
import type { Limits } from "./limits.ts";

const MAX_REMEMBERED = 100_000;

interface History {
  /** Why it runs alone, if it does. */
  confinedFor?: Fault;
  ownRealms?: true;
  /** Deaths of shared executors that it was active in, and that no guest is known to have caused. */
  witnessed: number;
  /** Deaths of executors that it had to itself. */
  kills: number;
}

/** What losses have shown about runs, by id. Forgetting one costs it only another loss. */
export class Suspects {
  readonly #histories = new Map<string, History>();
  readonly #limits: Limits;

  /** `limits` are those of a run that is alone. */
  constructor(limits: Limits) {
    this.#limits = limits;
  }

  mustRunAlone(id: string): boolean {
    return this.#histories.get(id)?.confinedFor !== undefined;
  }

  needsOwnRealms(id: string): boolean {
    return this.#histories.get(id)?.ownRealms === true;
  }

  /** Takes note of a loss. If the run is now proven to be at fault, gives the error that ends it. */
  charge(id: string, { fault, unexplained }: Loss, wasAlone: boolean): string | undefined {
    if (!fault && !unexplained) return undefined;
    const history = this.#historyOf(id);
    if (fault === "patch" && history.ownRealms) return "The program tried to change a built-in that runs share.";
    if (fault === "patch") history.ownRealms = true;
    else if (wasAlone) return this.#verdict(history, fault ?? "killed");
    else if (fault || ++history.witnessed >= 2) history.confinedFor = fault ?? "killed";
    return undefined;
  }

  /** The run was alone and was never slow. That says nothing about its memory. */
  acquit(id: string): void {
    const history = this.#histories.get(id);
    if (!history || history.confinedFor === "memory" || history.kills > 0) return;
    if (history.ownRealms) this.#histories.set(id, { ownRealms: true, witnessed: 0, kills: 0 });
    else this.#histories.delete(id);
  }

  #verdict(history: History, fault: Fault): string | undefined {
    const { turnMs, heapMb } = this.#limits;
    history.confinedFor = fault;
    if (fault === "time") {
      return `The run computed for more than ${turnMs} ms without waiting, which is its deadline. Look for an endless loop, or raise CHIDORI_JS_DEADLINE_MS.`;
    }
    if (fault === "memory") {
      const cap = heapMb > 0 ? `${heapMb} MB` : "off";
      return `The run ran out of memory (its memory cap is ${cap}). Keep less data, or raise CHIDORI_JS_MEM_CAP_MB.`;
    }
    if (++history.kills < 2) return undefined;
    history.kills = 0;
    return "The run's executor died twice while running nothing else. Look for a very large allocation.";
  }

  #historyOf(id: string): History {
    const history = this.#histories.get(id) ?? { witnessed: 0, kills: 0 };
    this.#histories.delete(id);
    this.#histories.set(id, history);
    if (this.#histories.size > MAX_REMEMBERED) this.#histories.delete(this.#histories.keys().next().value as string);
    return history;
  }
}
