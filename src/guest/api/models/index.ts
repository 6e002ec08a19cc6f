import type { Scope } from "../../scope.ts";
import type { Chidori } from "../../types/index.ts";
import type { ModelsApi, PromptOptions } from "../../types/models.ts";
import { contextOf, headOf, outsideStep } from "./context.ts";
import { createConversation } from "./conversation.ts";
import { checkOptions, requireText } from "./request.ts";
import { append, EMPTY_THREAD } from "./thread.ts";
import { callTool, defineTool } from "./tools.ts";
import { answer, type Caller, resultOf } from "./turns.ts";

export { defineTool };

/** `chidori` gives the finished object that these become members of, which tools are handed. */
export function modelsApi(scope: Scope, chidori: () => Chidori): ModelsApi {
  const caller: Caller = { scope, chidori };
  return {
    prompt: outsideStep(caller, "chidori.prompt", async (text: string, given?: PromptOptions) => {
      const thread = append(EMPTY_THREAD, { kind: "user", text: requireText(text, "A prompt") });
      const options = checkOptions(given);
      return resultOf(await answer(caller, thread, options), options);
    }) as ModelsApi["prompt"],
    context: (init = {}) => contextOf(caller, headOf(init)),
    conversation: (options) => createConversation(caller, options),
    tool: outsideStep(caller, "chidori.tool", (name: string, args?: unknown) =>
      callTool(scope, name, args),
    ) as ModelsApi["tool"],
    defineTool,
  };
}
