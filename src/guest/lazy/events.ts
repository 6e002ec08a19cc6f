// Events as in Node: there is no tree, so an event has one target and never bubbles.

type Callback = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };
type ListenerOptions = boolean | { capture?: boolean; once?: boolean; signal?: AbortSignal };
type EventInit = { bubbles?: boolean; cancelable?: boolean; composed?: boolean };

interface Listener {
  callback: Callback;
  capture: boolean;
  once: boolean;
  removed: boolean;
}

interface Dispatch {
  target: EventTarget | null;
  currentTarget: EventTarget | null;
  stopped: boolean;
}

const captures = (options?: ListenerOptions) => Boolean(typeof options === "object" ? options?.capture : options);

let dispatchOf: (event: Event) => Dispatch;

export class Event {
  readonly type: string;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  readonly composed: boolean;
  readonly timeStamp = performance.now();
  readonly #dispatch: Dispatch = { target: null, currentTarget: null, stopped: false };
  #cancelled = false;

  static {
    dispatchOf = (event) => event.#dispatch;
  }

  constructor(type: string, init?: EventInit) {
    if (type === undefined) throw new TypeError("An Event needs a type.");
    this.type = String(type);
    this.bubbles = Boolean(init?.bubbles);
    this.cancelable = Boolean(init?.cancelable);
    this.composed = Boolean(init?.composed);
  }

  get target(): EventTarget | null {
    return this.#dispatch.target;
  }

  get currentTarget(): EventTarget | null {
    return this.#dispatch.currentTarget;
  }

  get eventPhase(): number {
    return this.currentTarget ? 2 : 0;
  }

  get defaultPrevented(): boolean {
    return this.#cancelled;
  }

  get isTrusted(): boolean {
    return false;
  }

  composedPath(): EventTarget[] {
    return this.currentTarget ? [this.currentTarget] : [];
  }

  preventDefault(): void {
    this.#cancelled = this.cancelable;
  }

  stopPropagation(): void {}

  stopImmediatePropagation(): void {
    this.#dispatch.stopped = true;
  }
}

export class CustomEvent extends Event {
  readonly detail: unknown;

  constructor(type: string, init?: EventInit & { detail?: unknown }) {
    super(type, init);
    this.detail = init?.detail ?? null;
  }
}

export class EventTarget {
  readonly #listeners = new Map<string, Listener[]>();

  addEventListener(type: string, callback: Callback | null, options?: ListenerOptions): void {
    const { once = false, signal = undefined } = (typeof options === "object" && options) || {};
    if (!callback || signal?.aborted || this.#find(type, callback, options)) return;
    const listeners = this.#listeners.get(type) ?? [];
    listeners.push({ callback, capture: captures(options), once, removed: false });
    this.#listeners.set(type, listeners);
    signal?.addEventListener("abort", () => this.removeEventListener(type, callback, options));
  }

  removeEventListener(type: string, callback: Callback | null, options?: ListenerOptions): void {
    const listener = this.#find(type, callback, options);
    if (!listener) return;
    listener.removed = true;
    const listeners = this.#listeners.get(type);
    listeners?.splice(listeners.indexOf(listener), 1);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw new TypeError("dispatchEvent takes an Event.");
    const dispatch = dispatchOf(event);
    if (dispatch.currentTarget) throw new DOMException("The event is already being dispatched.", "InvalidStateError");
    Object.assign(dispatch, { target: this, currentTarget: this });
    for (const { callback, capture, once } of this.#live(event.type)) {
      if (dispatch.stopped) break;
      if (once) this.removeEventListener(event.type, callback, capture);
      try {
        if (typeof callback === "function") callback.call(this, event);
        else callback.handleEvent(event);
      } catch (error) {
        // The other listeners still run, and the error is as uncaught as one in a timer.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
    Object.assign(dispatch, { currentTarget: null, stopped: false });
    return !event.defaultPrevented;
  }

  /** The listeners of this moment, less those that an earlier one removes. */
  #live(type: string): Iterable<Listener> {
    return [...(this.#listeners.get(type) ?? [])].values().filter(({ removed }) => !removed);
  }

  #find(type: string, callback: Callback | null, options?: ListenerOptions): Listener | undefined {
    return this.#listeners.get(type)?.find((each) => each.callback === callback && each.capture === captures(options));
  }
}

const PRIVATE = Symbol();
let abort: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  onabort: ((event: Event) => unknown) | null = null;
  #outcome: { reason: unknown } | undefined;
  /** The signals that `any` made from this one. */
  readonly #followers: AbortSignal[] = [];

  static {
    abort = (signal, reason) => {
      if (signal.#outcome) return;
      signal.#outcome = {
        reason: reason === undefined ? new DOMException("This operation was aborted", "AbortError") : reason,
      };
      signal.dispatchEvent(new Event("abort"));
      for (const follower of signal.#followers.splice(0)) abort(follower, signal.reason);
    };
  }

  constructor(key: symbol) {
    if (key !== PRIVATE) throw new TypeError("Illegal constructor");
    super();
    this.addEventListener("abort", (event) => this.onabort?.(event));
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(PRIVATE);
    abort(signal, reason);
    return signal;
  }

  static timeout(delayMs: number): AbortSignal {
    const signal = new AbortSignal(PRIVATE);
    const timeOut = () => abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimeout(timeOut, delayMs);
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const sources = [...signals];
    const aborted = sources.find((source) => source.aborted);
    if (aborted) return AbortSignal.abort(aborted.reason);
    const signal = new AbortSignal(PRIVATE);
    for (const source of sources) source.#followers.push(signal);
    return signal;
  }

  get aborted(): boolean {
    return this.#outcome !== undefined;
  }

  get reason(): unknown {
    return this.#outcome?.reason;
  }

  get [Symbol.toStringTag](): string {
    return "AbortSignal";
  }

  throwIfAborted(): void {
    if (this.#outcome) throw this.#outcome.reason;
  }
}

export class AbortController {
  readonly signal = new AbortSignal(PRIVATE);

  abort(reason?: unknown): void {
    abort(this.signal, reason);
  }
}
