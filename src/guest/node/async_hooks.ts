import { unsupported, unsupportedMembers } from "./support/unsupported.ts";

type Work = (...args: unknown[]) => unknown;
type Stores = ReadonlyMap<object, unknown>;

/**
 * Nothing in an isolate can follow a native `await`. So the bundler turns a program's `await` into `then` where it
 * can, gives the program built-ins of its own, and says so here.
 */
declare const __chidoriAwaitsByThen: boolean;

let stores: Stores = new Map();

function within(inner: Stores, work: Work, self: unknown, args: unknown[]): unknown {
  const outer = stores;
  stores = inner;
  try {
    return work.apply(self, args);
  } finally {
    stores = outer;
  }
}

function bound<T>(work: T, captured = stores): T {
  if (typeof work !== "function") return work;
  return function (this: unknown, ...args: unknown[]) {
    return within(captured, work as Work, this, args);
  } as T;
}

/** Has `owner[name]` run the callbacks among its first `count` arguments with the stores of its caller. */
function carryStores(owner: object, name: string, count: number): void {
  const schedule = Reflect.get(owner, name) as Work;
  Reflect.set(owner, name, function (this: unknown, ...args: unknown[]) {
    const carried = args.map((arg, index) => (index < count ? bound(arg) : arg));
    return schedule.apply(this, carried);
  });
}

if (__chidoriAwaitsByThen) {
  carryStores(Promise.prototype, "then", 2);
  for (const name of ["setTimeout", "setInterval", "setImmediate", "queueMicrotask"]) carryStores(globalThis, name, 1);
  carryStores(process, "nextTick", 1);
}

const LOST = "AsyncLocalStorage around an asynchronous function, in a program with top-level await,";

class AsyncLocalStorage {
  static bind = (work: Work): Work => bound(work);
  static snapshot = (): Work => bound((work, ...args) => (work as Work)(...args));

  getStore(): unknown {
    return stores.get(this);
  }

  run(store: unknown, work: Work, ...args: unknown[]): unknown {
    const result = within(new Map(stores).set(this, store), work, undefined, args);
    if (result instanceof Promise && !__chidoriAwaitsByThen) unsupported(LOST)();
    return result;
  }

  exit(work: Work, ...args: unknown[]): unknown {
    return this.run(undefined, work, ...args);
  }

  enterWith(store: unknown): void {
    if (!__chidoriAwaitsByThen) unsupported(LOST)();
    stores = new Map(stores).set(this, store);
  }

  disable(): void {
    stores = new Map(stores).set(this, undefined);
  }
}

class AsyncResource {
  readonly #stores = stores;

  static bind(work: Work, _type?: string, self?: unknown): Work {
    return new AsyncResource().bind(work, self);
  }

  bind(work: Work, self?: unknown): Work {
    return bound(self === undefined ? work : work.bind(self), this.#stores);
  }

  runInAsyncScope(work: Work, self?: unknown, ...args: unknown[]): unknown {
    return within(this.#stores, work, self, args);
  }

  emitDestroy(): this {
    return this;
  }
}

export default {
  ...unsupportedMembers("async_hooks", "createHook executionAsyncId executionAsyncResource triggerAsyncId"),
  AsyncLocalStorage,
  AsyncResource,
};
