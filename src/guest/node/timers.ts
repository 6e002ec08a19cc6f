type Options = { signal?: AbortSignal };

const aborted = (signal: AbortSignal) =>
  Object.assign(new Error("The operation was aborted", { cause: signal.reason }), {
    name: "AbortError",
    code: "ABORT_ERR",
  });

function after<T>(delayMs?: number, value?: T, { signal }: Options = {}): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(aborted(signal));
    const cancel = () => {
      clearTimeout(timer);
      if (signal) reject(aborted(signal));
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", cancel);
      resolve(value);
    }, delayMs);
    signal?.addEventListener("abort", cancel);
  });
}

const promises = {
  setTimeout: after,
  setImmediate: <T>(value?: T, options?: Options) => after(0, value, options),
  async *setInterval<T>(delayMs?: number, value?: T, options?: Options) {
    while (true) yield await after(delayMs, value, options);
  },
  scheduler: {
    wait: (delayMs: number, options?: Options) => after(delayMs, undefined, options),
    yield: () => after(0),
  },
};

export default { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, clearImmediate, promises };
