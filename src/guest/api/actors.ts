import { snapshotFiles } from "../files.ts";
import type { Scope } from "../scope.ts";
import type { ActorsApi, AskOptions, JoinActorOptions } from "../types/actors.ts";

type Target = string | { pid?: string; name?: string | null };

const TIMEOUT_IS_LOOSE = { loose: ["timeoutMs"] };

/** Child actors and detached agents are reached in the same ways, under the journal names `<verb>_<noun>`. */
function addressing(scope: Scope, noun: "actor" | "agent") {
  const idOf = (target: Target): unknown =>
    typeof target === "object" && target ? (target.pid ?? target.name) : target;
  const awaiting = (verb: string) => (target: Target, options?: JoinActorOptions) =>
    scope.call<never>(`${verb}_${noun}`, { target: idOf(target), timeoutMs: options?.timeoutMs }, TIMEOUT_IS_LOOSE);
  const methods = {
    send: (to: Target, name: string, payload: unknown = null) =>
      scope.call<never>(`send_${noun}`, { to: idOf(to), name, payload }),
    ask: (to: Target, name: string, payload: unknown = null, options?: AskOptions) =>
      scope.call<never>(
        `ask_${noun}`,
        { to: idOf(to), name, payload, timeoutMs: options?.timeoutMs },
        TIMEOUT_IS_LOOSE,
      ),
    join: awaiting("join"),
    stop: awaiting("stop"),
    status: (target: Target) => scope.call<never>(`${noun}_status`, { target: idOf(target) }),
    async monitor(target: Target): Promise<void> {
      await scope.call(`monitor_${noun}`, { target: idOf(target) });
    },
  };
  /** Gives what a spawn or a lookup resolved the methods, bound to it. */
  async function handle(found: Promise<Target | null>): Promise<never> {
    const target = await found;
    if (target === null) return null as never;
    return {
      ...(target as object),
      send: methods.send.bind(null, target),
      ask: methods.ask.bind(null, target),
      join: methods.join.bind(null, target),
      stop: methods.stop.bind(null, target),
      status: methods.status.bind(null, target),
    } as never;
  }
  return { methods, handle };
}

export function actorsApi(scope: Scope): ActorsApi {
  const withFiles = { payload: () => snapshotFiles(scope) };
  const actors = addressing(scope, "actor");
  const agents = addressing(scope, "agent");
  return {
    actors: {
      ...actors.methods,
      spawn: (source, input = {}, options = undefined) =>
        actors.handle(scope.call("spawn_actor", { source, input, options }, withFiles)),
      supervise: (spec) => actors.handle(scope.call("supervise_actor", { spec }, withFiles)),
      lookup: (name) => actors.handle(scope.call("whereis", { name })),
    },
    agents: {
      ...agents.methods,
      spawn: (source, input = {}, options = undefined) =>
        agents.handle(scope.call("spawn_agent", { source, input, options })),
      lookup: (name) => agents.handle(scope.call("lookup_agent", { name })),
    },
    branch: (variants, options) => scope.call("branch", { variants, concurrency: options?.concurrency }, withFiles),
    compensation: { register: (name, agent, input = {}) => scope.call("compensation", { name, agent, input }) },
  };
}
