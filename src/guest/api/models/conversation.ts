import type {
  Conversation,
  ConversationLoopOptions,
  ConversationOptions,
  ConversationTurn,
  PromptOptions,
} from "../../types/models.ts";
import { compact } from "./compaction.ts";
import { contextOf, headOf, outsideStep } from "./context.ts";
import { checkOptions, type Options, requireText, requireTtl } from "./request.ts";
import { append, type Thread } from "./thread.ts";
import { answer, type Caller, respond } from "./turns.ts";

type Send<T> = (thread: Thread, options: Options) => Promise<{ thread: Thread; text: string; result: T }>;

export function createConversation(caller: Caller, settings: ConversationOptions = {}): Conversation {
  const { type, model, maxTokens, temperature, cache, maxTurns, cacheTtl, compact: compaction } = settings;
  const defaults = checkOptions({ type: type ?? "final", model, maxTokens, temperature, cache, maxTurns });
  const history: ConversationTurn[] = [];
  let thread = headOf(settings);
  if (cacheTtl != null) thread = append(thread, { kind: "cacheBreakpoint", ttl: requireTtl(cacheTtl) });
  let underway: Promise<unknown> | undefined;

  async function exchange<T>(message: string, options: PromptOptions | undefined, send: Send<T>): Promise<T> {
    const question = { kind: "user", text: requireText(message, "A message") } as const;
    const checked = checkOptions(defaults, options);
    // The summary is by the conversation's own model unless it names another: the run's may have no provider.
    if (compaction) thread = await compact(caller.scope, thread, { ...compaction, model: compaction.model ?? model });
    const reply = await send(append(thread, question), checked);
    thread = reply.thread;
    history.push({ role: "user", text: message }, { role: "assistant", text: reply.text });
    return reply.result;
  }

  /** Exchanges take turns. Two that started from the same thread would each drop the other's messages. */
  const inTurn = <T>(what: string, send: Send<T>) =>
    outsideStep(caller, what, async (message: string, options?: PromptOptions) => {
      const start = () => exchange(message, options, send);
      const mine = underway ? underway.then(start, start) : start();
      underway = mine;
      try {
        return await mine;
      } finally {
        if (underway === mine) underway = undefined;
      }
    });

  const conversation: Conversation = {
    say: inTurn("conversation.say", async (asked, options) => {
      const reply = await answer(caller, asked, options);
      return { ...reply, result: reply.text };
    }),
    respond: inTurn("conversation.respond", async (asked, options) => {
      const { response, thread } = await respond(caller.scope, asked, options);
      return { thread, text: response.content, result: response };
    }),
    history: () => history.map((turn) => ({ ...turn })),
    get length() {
      return history.length / 2;
    },
    get context() {
      return contextOf(caller, thread);
    },
    loop: outsideStep(caller, "conversation.loop", (options) => loop(caller, conversation, options)),
  };
  return conversation;
}

async function loop(
  caller: Caller,
  conversation: Conversation,
  options: ConversationLoopOptions = {},
): Promise<ConversationTurn[]> {
  const { prompt = "You:", inputOptions = { type: "message" }, exit = ["exit", "quit"], skipEmpty = true } = options;
  const exitWords = [exit].flat().map((word) => word.toLowerCase());
  for (let round = 0; round < (options.maxTurns ?? Number.POSITIVE_INFINITY); ) {
    const question = typeof prompt === "function" ? prompt(round) : prompt;
    const message = (await caller.chidori().input(question, inputOptions)).trim();
    if (message === "" && skipEmpty) continue;
    if (exitWords.includes(message.toLowerCase())) break;
    const reply = await conversation.say(message, options.turn);
    round++;
    await options.onReply?.(reply, message);
    if (await options.until?.(message, reply)) break;
  }
  return conversation.history();
}
