import { messageOfThrown } from "../kernel/thrown.ts";
import type { Scope } from "../scope.ts";
import { currentRun } from "./current.ts";

type Listener = (...args: unknown[]) => void;

const elapsedMs = (scope: Scope): number => scope.now() - currentRun().startedAt;

export function createPerformance(scope: Scope): object {
  return { timeOrigin: currentRun().startedAt, now: () => elapsedMs(scope), mark() {}, measure() {} };
}

export function createProcess(scope: Scope): object {
  const listeners = new Map<unknown, { listener: Listener; once: boolean }[]>();
  const listen = (once: boolean) => (event: unknown, listener: Listener) => {
    listeners.set(event, [...(listeners.get(event) ?? []), { listener, once }]);
    return process;
  };
  const off = (event: unknown, listener: Listener) => {
    listeners.set(event, listeners.get(event)?.filter((entry) => entry.listener !== listener) ?? []);
    return process;
  };
  const stream = (level: "log" | "error") => ({
    isTTY: false,
    write(chunk: unknown, ...rest: unknown[]): boolean {
      const text = chunk instanceof Uint8Array ? new TextDecoder().decode(chunk) : String(chunk);
      scope.print(level, text.endsWith("\n") ? text.slice(0, -1) : text);
      const done = rest.at(-1);
      if (typeof done === "function") queueMicrotask(() => done());
      return true;
    },
  });
  const refuse = (name: string) => (): never => {
    throw new Error(`process.${name}() is not supported in an agent`);
  };
  const hrtime = ([seconds, nanos]: [number, number] = [0, 0]): [number, number] => {
    const ms = elapsedMs(scope) - seconds * 1e3 - nanos / 1e6;
    return [Math.floor(ms / 1e3), Math.round((ms % 1e3) * 1e6)];
  };
  const process: object = {
    env: Object.freeze({ ...scope.env }),
    argv: [],
    execArgv: [],
    platform: "chidori",
    pid: 1,
    // Fixed, and without `node`, which would send packages looking for what only Node has.
    version: "",
    versions: { chidori: "1" },
    cwd: () => "/",
    nextTick: (callback: Listener, ...args: unknown[]) => queueMicrotask(() => callback(...args)),
    hrtime: Object.assign(hrtime, { bigint: () => BigInt(Math.round(elapsedMs(scope))) * 1_000_000n }),
    uptime: () => elapsedMs(scope) / 1e3,
    emitWarning: (warning: unknown) => scope.print("warn", `Warning: ${messageOfThrown(warning)}`),
    on: listen(false),
    addListener: listen(false),
    once: listen(true),
    off,
    removeListener: off,
    emit(event: unknown, ...args: unknown[]): boolean {
      const called = listeners.get(event) ?? [];
      const kept = called.filter(({ once }) => !once);
      listeners.set(event, kept);
      for (const { listener } of called) listener.apply(process, args);
      return called.length > 0;
    },
    stdout: stream("log"),
    stderr: stream("error"),
    exit: refuse("exit"),
    kill: refuse("kill"),
    abort: refuse("abort"),
    chdir: refuse("chdir"),
  };
  return process;
}
