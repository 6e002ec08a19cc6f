// Puts a run's questions to the person who started it.
import type { AnswerRequest, Control } from "../../src/control/control.ts";
import { ChidoriError } from "../../src/errors.ts";
import { type ActorRecord, isSettled, type Question } from "../../src/protocol/actor.ts";
import { oneLine, paint, say } from "../support/output.ts";
import { controllingTerminal, printable, stdinLines } from "./lines.ts";

type Answer = AnswerRequest["answer"];

/** Asks one question at a time, in the order in which they arose. */
export class Attendant {
  readonly #control: Control;
  /** By actor, then by question. Aborting one withdraws it: someone else answered, or the actor ended. */
  readonly #open = new Map<string, Map<string, AbortController>>();
  #queue = Promise.resolve();
  #handled = 0;
  readonly #failure = Promise.withResolvers<never>();
  /** Rejects if an answer could not be stored. */
  readonly failed = this.#failure.promise;

  constructor(control: Control) {
    this.#control = control;
  }

  /** How many questions it is done with. */
  get handled(): number {
    return this.#handled;
  }

  /** Resolves when it is done with the questions that it has seen so far. */
  done(): Promise<void> {
    return this.#queue;
  }

  /** Takes note of an actor as it is now. */
  see(actor: ActorRecord): void {
    const questions = isSettled(actor.status) ? [] : actor.questions.filter((question) => attends(actor, question));
    const before = this.#open.get(actor.id);
    if (!before && questions.length === 0) return;
    const now = new Map(
      questions.map((question) => [question.id, before?.get(question.id) ?? this.#ask(actor, question)]),
    );
    for (const [id, asking] of before ?? []) if (!now.has(id)) asking.abort();
    this.#open.set(actor.id, now);
  }

  withdrawAll(): void {
    for (const open of this.#open.values()) for (const asking of open.values()) asking.abort();
  }

  #ask(actor: ActorRecord, question: Question): AbortController {
    const asking = new AbortController();
    const { signal } = asking;
    this.#queue = this.#queue.then(async () => {
      const answer = signal.aborted ? undefined : await answerTo(question, signal);
      if (answer && !signal.aborted) {
        await this.#control
          .answer({ target: actor.id, question: question.id, answer, until: "accepted" })
          .catch(unlessAnswered);
      }
      this.#handled++;
    });
    this.#queue.catch(this.#failure.reject);
    return asking;
  }
}

/**
 * A child actor's input is for its spawner to deal with, as is that of a branch which has been reported as paused. A
 * detached agent's questions outlast this command.
 */
export const attends = (actor: ActorRecord, { kind }: Question): boolean =>
  !actor.resident &&
  (kind === "approval" || (kind === "input" && (actor.id === actor.root || actor.fork !== undefined)));

function unlessAnswered(error: unknown): void {
  if (!(error instanceof ChidoriError && (error.code === "WRONG_STATE" || error.code === "NOT_FOUND"))) throw error;
}

async function answerTo(question: Question, signal: AbortSignal): Promise<Answer | undefined> {
  if (question.kind === "input") return askForInput(question, signal);
  return question.kind === "approval" ? askForApproval(question, signal) : undefined;
}

async function askForInput(question: Question & { kind: "input" }, signal: AbortSignal): Promise<Answer> {
  const { prompt, details, choices, default: fallback } = question;
  if (details) say(printable(details));
  const hints = [choices?.length && ` (${choices.join("/")})`, fallback !== undefined && ` [${fallback}]`];
  process.stderr.write(
    `${paint("bold", printable(prompt), process.stderr)}${oneLine(hints.filter(Boolean).join(""))} `,
  );
  const line = await stdinLines.read(signal);
  if (line === undefined || !process.stdin.isTTY) say("");
  const text = line || (fallback ?? line);
  if (text !== undefined) return { text };
  return {
    error: `input: end-of-file on stdin while asking "${oneLine(prompt, 80)}". Pipe an answer in, or give it a default.`,
  };
}

async function askForApproval(
  { target, args, reason }: Question & { kind: "approval" },
  signal: AbortSignal,
): Promise<Answer> {
  const terminal = controllingTerminal();
  if (!terminal) {
    const remedy = "there is no terminal to ask on. Pass --trusted, or allow it in CHIDORI_POLICY.";
    return { error: `policy: \`${target}\` requires approval, and ${remedy}` };
  }
  const action = oneLine(`${target} ${JSON.stringify(args)}${reason ? ` (${reason})` : ""}`);
  terminal.write(`Allow ${action}?\n  [y] with these arguments  [a] all of ${oneLine(target)}  [N] deny: `);
  const reply = (await terminal.lines.read(signal))?.trim().toLowerCase();
  if (reply === "y" || reply === "yes") return { approve: "once" };
  return reply === "a" ? { approve: "target" } : { deny: true };
}
