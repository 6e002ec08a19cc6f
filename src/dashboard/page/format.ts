import type { ActorRow, Spend } from "../shapes.ts";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value: number): string => value.toLocaleString("en");

export const roughly = (value: number): string => compact.format(value);

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const usd = (value: number): string => `$${value.toFixed(value > 0 && value < 1 ? 4 : 2)}`;

/** A model with no known price costs "unknown", never nothing. */
export function cost({ usd: priced, tokens, unpriced }: Spend): string {
  if (unpriced) return priced > 0 ? `${usd(priced)} + unknown` : "unknown";
  return tokens > 0 || priced > 0 ? usd(priced) : "–";
}

export function duration(spanMs: number): string {
  const seconds = Math.max(0, spanMs) / 1000;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${Number(seconds.toFixed(seconds < 10 ? 2 : 0))} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** A span in its largest unit, for a figure that is redrawn as it changes. */
export function age(spanMs: number): string {
  const seconds = Math.max(0, Math.floor(spanMs / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} d`;
}

export const clock = (atMs: number): string => new Date(atMs).toLocaleTimeString("en-GB");

export const firstLine = (text = ""): string => text.replace(/^JavaScript exception: /, "").split("\n")[0] ?? "";

export const statusOf = (actor: ActorRow): string => (actor.interrupted ? "interrupted" : actor.status);

/** What holds an actor up, or what ended it, and since when. */
export function reason(actor: ActorRow): { text: string; since: number } {
  const { status, since, questions, waits, deadline, restartAt } = actor;
  const due = (atMs: number | undefined) => (atMs === undefined ? "" : `, due in ${age(atMs - Date.now())}`);
  if (actor.interrupted) return { text: `chidori resume ${actor.root}`, since };
  if (status === "completed") return { text: "", since };
  if (status === "failed" || status === "stopped") return { text: firstLine(actor.error), since };
  if (status === "restarting") return { text: `${firstLine(actor.error) || "restart"}${due(restartAt)}`, since };
  const [question] = questions;
  if (question?.kind === "input") return { text: `answer: ${question.prompt}`, since: question.since };
  if (question?.kind === "approval") return { text: `approval of ${question.target}`, since: question.since };
  if (question) return { text: "a larger budget", since: question.since };
  const names = waits.flatMap((wait) => wait.names?.map((name) => name.replace(/^__chidori\.|__$/g, "")) ?? []);
  const awaited = [...new Set(waits.flatMap((wait) => (wait.names ? [] : wait.fn)))];
  if (names.length > 0) awaited.push(`message ${[...new Set(names)].join(", ")}`);
  if (awaited.length === 0 && deadline !== undefined) awaited.push("a timer");
  return { text: awaited.join("; ") + due(deadline), since: waits[0]?.since ?? since };
}
