import EventEmitter from "events/events.js";

function on(emitter: EventEmitter, name: string, { signal }: { signal?: AbortSignal } = {}) {
  signal?.throwIfAborted();
  const queued: unknown[][] = [];
  let failure: { error: unknown } | undefined;
  let wake = () => {};
  const push = (...args: unknown[]) => {
    queued.push(args);
    wake();
  };
  const fail = (error: unknown) => {
    failure = { error };
    wake();
  };
  emitter.on(name, push);
  if (name !== "error") emitter.on("error", fail);
  signal?.addEventListener("abort", () => fail(signal.reason));

  return (async function* () {
    try {
      while (true) {
        if (queued.length > 0) yield* queued.splice(0);
        else if (failure) throw failure.error;
        else await new Promise<void>((resolve) => (wake = resolve));
      }
    } finally {
      emitter.off(name, push).off("error", fail);
    }
  })();
}

export default Object.assign(EventEmitter, {
  on,
  getEventListeners: (emitter: EventEmitter, name: string) => emitter.listeners(name),
  setMaxListeners(count: number, ...targets: (EventEmitter | EventTarget)[]) {
    if (targets.length === 0) EventEmitter.defaultMaxListeners = count;
    for (const target of targets) if (target instanceof EventEmitter) target.setMaxListeners(count);
  },
});
