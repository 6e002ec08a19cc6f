import type { ActorView } from "../../src/control/control.ts";
import { packagePath } from "../../src/paths.ts";
import { isSettled } from "../../src/protocol/actor.ts";
import { spendingOf } from "../../src/records/spending.ts";
import { agentDirectory } from "../runs/agent-file.ts";
import { explainPause, failureOf } from "../runs/ending.ts";
import { type Foreground, inForeground } from "../runs/foreground.ts";
import { printable, stdinLines } from "../runs/lines.ts";
import { withRecordedRun } from "../runs/reopen.ts";
import { costText, tokensText } from "../runs/totals.ts";
import type { Posture } from "../support/options.ts";
import { paint, print, printError, say } from "../support/output.ts";
import { EXIT } from "../support/program.ts";
import { findProject } from "../support/project.ts";
import { ReplyPrinter } from "./chat-reply.ts";
import { type ChatOptions, ChatSession, dialogueOf } from "./chat-session.ts";

interface ChatFlags extends Posture, ChatOptions {
  resume?: string;
}

const EXIT_WORDS = new Set(["exit", "quit", ":q"]);

export function chat(file: string | undefined, flags: ChatFlags): Promise<void> {
  return flags.resume === undefined ? begin(file, flags) : carryOn(flags.resume, file, flags);
}

function begin(file: string | undefined, flags: ChatFlags): Promise<void> {
  const cwd = process.cwd();
  const root = file === undefined ? cwd : agentDirectory(file);
  return inForeground(findProject({ file }), flags, async (foreground) => {
    foreground.keepRunsIn(root);
    const code = await foreground.service.compiler.pin(file ?? packagePath("templates", "chat", "agent.ts"), cwd);
    const session = ChatSession.fresh(foreground, file ? code : { ...code, program: { ...code.program, root } }, flags);
    say(`session ${session.id}`);
    await converse(foreground, session, true);
  });
}

function carryOn(id: string, file: string | undefined, flags: ChatFlags): Promise<void> {
  return withRecordedRun(id, { ...flags, file }, async (foreground, run) => {
    const session = ChatSession.recorded(foreground, run.image, flags);
    await run.adopt();
    say(`session ${session.id}`);
    const view = await session.finishTurn();
    if (view?.status === "completed") {
      for (const { role, text } of dialogueOf(view.output) ?? [])
        print(`${role === "user" ? "you" : "assistant"}> ${printable(text)}`);
    }
    await converse(foreground, session, await canGoOn(foreground, view));
  });
}

async function converse(foreground: Foreground, session: ChatSession, open: boolean): Promise<void> {
  const { interrupted, service } = foreground;
  while (open) {
    process.stderr.write(paint("bold", "you> ", process.stderr));
    const message = (await stdinLines.read(interrupted))?.trim();
    if (message === undefined || !process.stdin.isTTY) say("");
    if (message === undefined || EXIT_WORDS.has(message.toLowerCase())) break;
    if (message === "") continue;

    const reply = new ReplyPrinter();
    const view = await session.say(message, reply.show);
    reply.finish(
      view?.status === "completed"
        ? dialogueOf(view.output)?.findLast(({ role }) => role === "assistant")?.text
        : undefined,
    );
    open = await canGoOn(foreground, view);
  }

  if (interrupted.aborted) process.exitCode = EXIT.interrupted;
  if (!session.started) return;
  const { actors } = await service.control.export({ target: session.id });
  const totals = spendingOf(actors.map(({ record }) => record));
  say(`Turns: ${session.turns}. Tokens: ${tokensText(totals)}. Est cost: ${costText(totals)}.`);
  say(`Carry on with: chidori chat --resume ${session.id}`);
}

/** Says what went wrong with a turn. The chat ends if the turn was interrupted or waits for something outside. */
async function canGoOn({ service }: Foreground, view: ActorView | undefined): Promise<boolean> {
  if (!view) return false;
  if (!isSettled(view.status)) await explainPause(service.control, view.id);
  else if (view.status !== "completed") printError(`${failureOf(view)}\nThat message was dropped.`);
  else if (!dialogueOf(view.output)) {
    printError("A chat agent must return { transcript } or { history }: a list of { role, text }.");
    process.exitCode = EXIT.failure;
    return false;
  }
  return isSettled(view.status);
}
