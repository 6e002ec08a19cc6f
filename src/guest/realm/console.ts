import type { Scope } from "../scope.ts";
import { formatLine } from "./inspect.ts";

export function createConsole(scope: Scope): object {
  const at =
    (level: Parameters<Scope["print"]>[0]) =>
    (...args: unknown[]): void =>
      scope.print(level, formatLine(args));
  const [log, error] = [at("log"), at("error")];
  const counts = new Map<string, number>();
  const startedAt = new Map<string, number>();
  const timeLog = (label = "default"): void =>
    log(`${label}: ${scope.now() - (startedAt.get(label) ?? scope.now())}ms`);
  const heading = (...args: unknown[]): void => void (args.length > 0 && log(...args));
  return {
    log,
    error,
    info: at("info"),
    debug: at("debug"),
    warn: at("warn"),
    trace: at("trace"),
    dir: (value: unknown) => log(value),
    table: (value: unknown) => log(value),
    assert: (holds: unknown, ...args: unknown[]) => void (holds || error("Assertion failed:", ...args)),
    group: heading,
    groupCollapsed: heading,
    groupEnd() {},
    count(label = "default") {
      counts.set(label, (counts.get(label) ?? 0) + 1);
      log(`${label}: ${counts.get(label)}`);
    },
    countReset: (label = "default") => void counts.delete(label),
    time: (label = "default") => void startedAt.set(label, scope.now()),
    timeLog,
    timeEnd: timeLog,
  };
}
