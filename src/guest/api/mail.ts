import { ALARM } from "../../protocol/actor.ts";
import type { Scope } from "../scope.ts";
import type { MailApi, SignalOptions } from "../types/mail.ts";

type Names = string | readonly string[];

/** A wait is matched on its names alone, so a timeout can change under a run that is waiting. */
const BY_NAME = { loose: ["timeoutMs"] };
const INPUT_HINTS = ["type", "choices", "default"];

export const mailApi = (scope: Scope): MailApi => ({
  input(message, options) {
    const { type, choices, default: fallback, details } = options ?? {};
    const args = { prompt: String(message), type, choices, default: fallback == null ? undefined : String(fallback) };
    return scope.call("input", args, { loose: INPUT_HINTS, payload: () => ({ details }) });
  },
  signal: (name: Names, options?: SignalOptions) =>
    Array.isArray(name)
      ? scope.call<never>("signal_any", { names: name, timeoutMs: options?.timeoutMs }, BY_NAME)
      : scope.call<never>("signal", { name, timeoutMs: options?.timeoutMs }, BY_NAME),
  pollSignal: (name) => scope.call("poll_signal", { name }),
  receive: (name: Names, options?: SignalOptions) =>
    scope.call<never>(
      "receive",
      { names: Array.isArray(name) ? name : [name], timeoutMs: options?.timeoutMs },
      BY_NAME,
    ),
  alarm(ms) {
    if (!Number.isFinite(ms)) return Promise.reject(new TypeError("chidori.alarm takes a number of milliseconds"));
    return scope.call("signal", { name: ALARM, timeoutMs: Math.max(ms, 1) }, BY_NAME);
  },
  async reply(message, value = null) {
    const to = (message as { replyTo?: string } | null)?.replyTo;
    if (to !== undefined) await scope.call("reply", { to, value });
  },
});
