// An agent's log is a reading of its journal, so it shows each line once however often the agent is replayed.
import type { Control } from "../../control/control.ts";
import type { LogLine } from "../../gen/chidori/v1/agent.ts";
import { isSettled } from "../../protocol/actor.ts";
import type { Entry } from "../../protocol/journal.ts";
import { isObject } from "../../protocol/json.ts";
import { Cursor, feedOf } from "./feed.ts";
import { timestamp } from "./views.ts";

const PAGE_SIZE = 500;

export async function* logLines(control: Control, target: string, follow: boolean, signal: AbortSignal) {
  const { id, root, status } = await control.get({ target });
  const feed = follow && !isSettled(status) ? feedOf(control, root, signal) : [];
  const cursor = new Cursor();
  let latestMs = 0;

  function* linesOf(entries: Entry[]): Iterable<LogLine[]> {
    const lines = entries.flatMap((entry) => {
      // An entry has the program's time, which a restart winds back.
      latestMs = Math.max(latestMs, entry.at);
      return lineOf(entry, latestMs) ?? [];
    });
    if (lines.length > 0) yield lines;
  }

  async function* stored() {
    let after: string | undefined;
    let position = 0;
    do {
      const page = await control.journal({ target: id, after, limit: PAGE_SIZE });
      yield* linesOf(cursor.unseen(position, page.items));
      position += page.items.length;
      after = page.next;
    } while (after !== undefined && !signal.aborted);
  }

  yield* stored();
  for await (const event of feed) {
    if (event.type === "poll") {
      const actor = await control.get({ target: id });
      if (actor.entries !== cursor.position) yield* stored();
      if (isSettled(actor.status)) return;
    } else if (event.type === "commit" && event.actor.id === id && event.actor.generation >= cursor.generation) {
      yield* linesOf(cursor.unseen(event.position, event.entries));
      if (isSettled(event.actor.status)) return;
    }
  }
}

function lineOf(entry: Entry, atMs: number): LogLine | undefined {
  const line = (source: string, level: string, text: string) => ({ at: timestamp(atMs), source, level, text });
  switch (entry.is) {
    case "print":
      return line("console", entry.level === "log" ? "info" : entry.level, entry.text);
    case "call": {
      if (entry.fn !== "log" || !isObject(entry.args)) return undefined;
      const { message, fields } = entry.args;
      const text = typeof message === "string" ? message : JSON.stringify(message ?? null);
      return { ...line("log", "info", text), fieldsJson: fields == null ? undefined : JSON.stringify(fields) };
    }
    case "begin":
      return line("lifecycle", "info", "started");
    case "note":
      return line("lifecycle", "info", entry.text);
    case "end":
      if (entry.error !== undefined) return line("lifecycle", "error", `crashed: ${entry.error}`);
      return line("lifecycle", "info", entry.next ? "continuing as new" : "completed");
    default:
      return undefined;
  }
}
