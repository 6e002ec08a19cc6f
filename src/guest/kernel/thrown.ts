// A program can throw anything, from any realm, so nothing here relies on `instanceof` or trusts a getter.
import type { Misfit } from "./link.ts";
import { stringify } from "./values.ts";

type ErrorLike = Partial<Record<"name" | "message" | "stack", unknown>> | null | undefined;

export function messageOfThrown(thrown: unknown): string {
  try {
    const message = (thrown as ErrorLike)?.message;
    if (typeof message === "string") return message;
    return typeof thrown === "object" ? stringify(thrown) : String(thrown);
  } catch {
    return "a value that cannot be shown";
  }
}

/** The name if it has one, the message, and the stack frames. */
export function describeThrown(thrown: unknown): string {
  const message = messageOfThrown(thrown);
  try {
    const { name, stack } = (thrown as ErrorLike) ?? {};
    const head = typeof name === "string" ? `${name}: ${message}` : message;
    if (typeof stack !== "string") return head;
    // A message may quote another error's stack.
    const messageAt = stack.indexOf(message);
    const framesAt = stack.indexOf("\n    at ", messageAt < 0 ? 0 : messageAt + message.length);
    return framesAt < 0 ? head : head + stack.slice(framesAt);
  } catch {
    return message;
  }
}

/** How V8 words a refused change to a frozen object. */
const FROZEN = /Cannot (?:assign to read only|add|define|redefine|delete|set) property|is not extensible/;

/** Whether an error may come from sharing an isolate, and so must not be the run's outcome. */
export function misfitOf(message: string, ownRealms: boolean): Misfit | undefined {
  if (message.includes("Array buffer allocation failed")) return "memory";
  return !ownRealms && FROZEN.test(message) ? "patch" : undefined;
}
