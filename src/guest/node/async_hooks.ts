import { unsupported, unsupportedMembers } from "./support/unsupported.ts";

type Work = (...args: unknown[]) => unknown;

/** An isolate cannot follow an `await`, so a store lasts only for a synchronous call, and anything longer is refused. */
class AsyncLocalStorage {
  #store: unknown;

  getStore(): unknown {
    return this.#store;
  }

  run(store: unknown, work: Work, ...args: unknown[]): unknown {
    const outer = this.#store;
    this.#store = store;
    try {
      const result = work(...args);
      if (result instanceof Promise) unsupported("AsyncLocalStorage around an asynchronous function")();
      return result;
    } finally {
      this.#store = outer;
    }
  }

  exit(work: Work, ...args: unknown[]): unknown {
    return this.run(undefined, work, ...args);
  }

  enterWith(): never {
    return unsupported("AsyncLocalStorage.enterWith")();
  }

  disable(): void {
    this.#store = undefined;
  }
}

/** There is no context to restore, so it only makes the call. */
class AsyncResource {
  static bind(work: Work, _type?: string, self?: unknown): Work {
    return self === undefined ? work : work.bind(self);
  }

  bind(work: Work, self?: unknown): Work {
    return AsyncResource.bind(work, undefined, self);
  }

  runInAsyncScope(work: Work, self?: unknown, ...args: unknown[]): unknown {
    return work.apply(self, args);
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
