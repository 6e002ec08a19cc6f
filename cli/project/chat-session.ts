// A chat is one run whose input grows. Each turn starts it again on its old journal with one more message, so the
// earlier turns are replayed and only the new one is live.
import type { RunEvent } from "../../src/actor/events.ts";
import type { ActorView } from "../../src/control/control.ts";
import { ChidoriError } from "../../src/errors.ts";
import { newRunId } from "../../src/ids.ts";
import type { RunImage } from "../../src/protocol/actor.ts";
import type { Entry } from "../../src/protocol/journal.ts";
import { isObject, type Json } from "../../src/protocol/json.ts";
import type { Pinned } from "../../src/protocol/program.ts";
import { beginOf, rootOf } from "../../src/records/image.ts";
import { matchingJournal, reusableJournal } from "../../src/replay/reusable.ts";
import { replayRequest } from "../../src/replay/verify.ts";
import { type Drive, drive } from "../runs/drive.ts";
import type { Foreground } from "../runs/foreground.ts";
import { replayerOf } from "../runs/replayer.ts";

export type ChatOptions = { system?: string; model?: string };
type ChatInput = ChatOptions & { messages: string[] };
type Line = { role: string; text: string };

/** The dialogue in a chat agent's output, if it has the right shape. */
export function dialogueOf(output: Json | undefined): Line[] | undefined {
  const lines = isObject(output) ? (output.transcript ?? output.history) : undefined;
  const isLine = (line: Json): line is Line =>
    isObject(line) && typeof line.role === "string" && typeof line.text === "string";
  return Array.isArray(lines) && lines.every(isLine) ? lines : undefined;
}

export class ChatSession {
  readonly id: string;
  readonly #foreground: Foreground;
  /** With the messages that have been answered. */
  #input: ChatInput;
  /** Until the first message starts the run. */
  #code: Pinned | undefined;

  private constructor(foreground: Foreground, id: string, input: ChatInput, code?: Pinned) {
    this.#foreground = foreground;
    this.id = id;
    this.#input = input;
    this.#code = code;
  }

  static fresh(foreground: Foreground, code: Pinned, { system, model }: ChatOptions): ChatSession {
    const input = { messages: [], ...(system !== undefined && { system }), ...(model !== undefined && { model }) };
    return new ChatSession(foreground, newRunId(), input, code);
  }

  static recorded(foreground: Foreground, image: RunImage, options: ChatOptions): ChatSession {
    const { record, entries } = rootOf(image);
    const input = beginOf(entries)?.input;
    if (!isObject(input) || !Array.isArray(input.messages)) {
      throw new ChidoriError("INVALID", `${record.id} is not a chat.`, `Carry it on with: chidori resume ${record.id}`);
    }
    for (const option of ["system", "model"] as const) {
      if (options[option] === undefined || options[option] === input[option]) continue;
      throw new ChidoriError(
        "INVALID",
        `A session keeps the --${option} that it began with.`,
        "Leave it out, or start a new chat.",
      );
    }
    return new ChatSession(foreground, record.id, input as ChatInput);
  }

  get started(): boolean {
    return this.#code === undefined;
  }

  get turns(): number {
    return this.#input.messages.length;
  }

  /** Takes a recorded session's last turn to its end, if it had not got there. Undefined means interrupted. */
  async finishTurn(): Promise<ActorView | undefined> {
    const { control } = this.#foreground.service;
    const image = await control.export({ target: this.id });
    const view = await this.#drive({ image, begin: () => control.resume({ target: this.id }) });
    if (hasFailed(view)) this.#input = { ...this.#input, messages: this.#input.messages.slice(0, -1) };
    return view;
  }

  /** Runs one turn. If it fails, the session is as it was before. Undefined means interrupted. */
  async say(message: string, onEvent: (event: RunEvent) => void): Promise<ActorView | undefined> {
    const { control } = this.#foreground.service;
    const input = { ...this.#input, messages: [...this.#input.messages, message] };
    const code = this.#code;
    const before = code ? undefined : await control.export({ target: this.id });
    const view = await this.#drive({
      onEvent,
      streamed: true,
      begin: async () => {
        if (code) await control.start({ code, input, runId: this.id, until: "accepted" });
        else if (before) await this.#restartOn(await this.#journalFor(input, before));
        this.#code = undefined;
      },
    });

    if (view?.status === "completed") this.#input = input;
    else if (hasFailed(view) && before && rootOf(before).record.status === "completed") {
      await this.#drive({ begin: () => this.#restartOn(rootOf(before).entries) });
    }
    return view;
  }

  /** As much of the run's journal as still holds with `input`. */
  #journalFor(input: ChatInput, image: RunImage): Promise<Entry[]> {
    const { record, entries } = rootOf(image);
    const actor = {
      record,
      mail: [],
      entries: entries.map((entry) => (entry.is === "begin" ? { ...entry, input } : entry)),
    };
    const request = replayRequest(image, actor, replayerOf(this.#foreground.service.sandbox()));
    // A failure that the agent dealt with is part of the dialogue. One that ended it must be tried again.
    return record.status === "completed" ? matchingJournal(request) : reusableJournal(request);
  }

  #restartOn(journal: Entry[]): Promise<ActorView> {
    return this.#foreground.service.control.restart({ target: this.id, clean: true, journal });
  }

  #drive(run: Pick<Drive, "begin"> & Partial<Drive>): Promise<ActorView | undefined> {
    return drive(this.#foreground, { runId: this.id, onEvent() {}, ...run });
  }
}

const hasFailed = (view?: ActorView) => view?.status === "failed" || view?.status === "stopped";
