// Flags that several commands take. This file is loaded for `--help`, so it only declares and parses them.
import { type Command, InvalidArgumentError, Option } from "commander";

export interface Posture {
  trusted?: boolean;
  untrusted?: boolean;
}

export function withPosture(command: Command): Command {
  return command
    .addOption(new Option("--trusted", "allow every fetch, tool and write without asking").conflicts("untrusted"))
    .addOption(new Option("--untrusted", "allow only reading the workspace"));
}

/** Collects `options.input`, for `readInput`. It is absent if the flag was not given. */
export const inputOption = (): Option =>
  new Option("-i, --input <item>", "key=value, key=@file, @file.json or a JSON object; may be repeated").argParser(
    (item, earlier: string[] = []) => [...earlier, item],
  );

export const dirOption = (): Option =>
  new Option("-d, --dir <dir>", "the directory that holds .chidori/ (default: the nearest one)");

export const modelOption = (): Option => new Option("--model <model>", "the default model");

export interface BudgetFlags {
  budgetUsd?: number;
  budgetTokens?: number;
}

export function withBudget(command: Command): Command {
  return command
    .option("--budget-usd <usd>", "pause it and its descendants before they spend more than this", amount)
    .option("--budget-tokens <count>", "the same, in tokens", wholeNumber);
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a whole number, 0 or more.");
  return Number(text);
}

export function amount(text: string): number {
  if (!/^(\d{1,15}(\.\d*)?|\.\d+)$/.test(text)) throw new InvalidArgumentError("Give a number such as 2.50.");
  return Number(text);
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };

/** `90s`, `12h` or `1d12h`, in milliseconds. Only zero needs no unit. */
export function durationMs(text: string): number {
  const parts = [...text.matchAll(/(\d{1,9}(?:\.\d+)?)(ms|[smhdw])/gy)];
  if (text !== "0" && (text === "" || parts.map(([part]) => part).join("") !== text)) {
    throw new InvalidArgumentError("Give a duration such as 90s, 30m, 12h or 7d.");
  }
  return Math.round(parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0));
}
