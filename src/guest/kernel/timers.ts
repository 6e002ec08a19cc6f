export interface Timer {
  readonly dueAt: number;
  /** Breaks ties between equal deadlines. */
  readonly order: number;
  /** Removed to cancel the timer. */
  fire: (() => void) | undefined;
}

const isBefore = (a: Timer, b: Timer): boolean => a.dueAt < b.dueAt || (a.dueAt === b.dueAt && a.order < b.order);

/** A binary heap. A cancelled timer stays until it reaches the top. */
export class TimerQueue {
  readonly #heap: Timer[] = [];
  #added = 0;

  add(dueAt: number, fire: () => void): Timer {
    const heap = this.#heap;
    const timer = { dueAt, order: this.#added++, fire };
    let index = heap.push(timer) - 1;
    while (index > 0) {
      const parentIndex = (index - 1) >> 1;
      const parent = heap[parentIndex] as Timer;
      if (isBefore(parent, timer)) break;
      heap[index] = parent;
      index = parentIndex;
    }
    heap[index] = timer;
    return timer;
  }

  earliest(): Timer | undefined {
    while (this.#heap[0] && !this.#heap[0].fire) this.#removeTop();
    return this.#heap[0];
  }

  #removeTop(): void {
    const heap = this.#heap;
    const last = heap.pop();
    if (!last || heap.length === 0) return;
    let index = 0;
    for (;;) {
      let childIndex = 2 * index + 1;
      const right = heap[childIndex + 1];
      if (right && isBefore(right, heap[childIndex] as Timer)) childIndex++;
      const child = heap[childIndex];
      if (!child || isBefore(last, child)) break;
      heap[index] = child;
      index = childIndex;
    }
    heap[index] = last;
  }
}
