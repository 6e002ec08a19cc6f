// The module `chidori:agent`, as an agent's author sees it.
import type { ActorsApi } from "./actors.ts";
import type { AgentOutput, BasicsApi, JsonObject, RunOptions } from "./basics.ts";
import type { MailApi } from "./mail.ts";
import type { MemoryApi } from "./memory.ts";
import type { ModelsApi } from "./models.ts";
import type { StateApi } from "./state.ts";

export type * from "./actors.ts";
export type * from "./basics.ts";
export type * from "./mail.ts";
export type * from "./memory.ts";
export type * from "./models.ts";
export type * from "./state.ts";

/** Everything that an agent can ask of the runtime. Each call is journaled, and replay answers it from the journal. */
export interface Chidori extends BasicsApi, MailApi, ModelsApi, ActorsApi, MemoryApi, StateApi {
  /** The global `fetch`. */
  fetch: typeof fetch;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a handler may end without a `return`
type HandlerResult = AgentOutput | undefined | void;

export type AgentFunction<Input = JsonObject> = (
  input: Input,
  chidori: Chidori,
) => HandlerResult | Promise<HandlerResult>;

export declare const chidori: Chidori;

/** Names the module's handler, which is called once all its imports have been evaluated. */
export declare function run<Input = JsonObject>(handler: AgentFunction<Input>, options?: RunOptions<Input>): void;

export declare const defineTool: ModelsApi["defineTool"];
