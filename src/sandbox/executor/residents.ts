/** The guests in an isolate, least recently used first, and which of them must go to keep its heap within bounds. */
export class Residents {
  /** The round of eviction in which each was last used. */
  readonly #usedIn = new Map<number, number>();
  readonly #heapMb: number;
  readonly #budgetMb: number;
  #round = 0;
  #thresholdMb: number;

  constructor(heapMb: number) {
    this.#heapMb = heapMb;
    this.#budgetMb = heapMb / 4;
    this.#thresholdMb = this.#budgetMb;
  }

  has(guest: number): boolean {
    return this.#usedIn.has(guest);
  }

  all(): number[] {
    return [...this.#usedIn.keys()];
  }

  touch(guest: number): void {
    this.#usedIn.delete(guest);
    this.#usedIn.set(guest, this.#round);
  }

  remove(guest: number): boolean {
    return this.#usedIn.delete(guest);
  }

  /**
   * Whom to evict. `usedMb` includes garbage and so does not fall at once; a round is therefore due only each time it
   * has grown by another step. Guests used since the last round are spared, unless the heap is nearly full.
   */
  surplus(usedMb: number): number[] {
    const nextMb = Math.max(this.#budgetMb, usedMb + this.#budgetMb / 4);
    const isDue = usedMb > this.#thresholdMb;
    this.#thresholdMb = isDue ? nextMb : Math.min(this.#thresholdMb, nextMb);
    if (!isDue) return [];
    const round = this.#round++;
    if (usedMb > this.#heapMb * 0.75) return this.all();
    const oldest = this.all().slice(0, Math.ceil(this.#usedIn.size / 3));
    return usedMb > this.#heapMb / 2 ? oldest : oldest.filter((guest) => this.#usedIn.get(guest) !== round);
  }
}
