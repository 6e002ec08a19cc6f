import type { StoreCall, StoreCalls } from "../actor/store-call.ts";
import { reachingAbroad } from "./abroad.ts";
import { actorCalls, spawnActor, statusOfActor, whereis } from "./actors.ts";
import { agentCalls, lookupAgent, spawnAgent, statusOfAgent } from "./agents.ts";
import { input } from "./input.ts";
import { memory } from "./memory.ts";
import { branch, callAgent, compensation } from "./modules.ts";
import { pollSignal, receive, reply, signal } from "./signals.ts";
import { supervise } from "./supervise.ts";

/** The host calls that live in the store, by journal function. */
export function storeCalls({ mostActors }: { mostActors: number }): StoreCalls {
  const addressed = (calls: Record<string, StoreCall>, noun: string): [string, StoreCall][] =>
    Object.entries(calls).map(([verb, call]) => [`${verb}_${noun}`, call]);
  const calls = [
    ...Object.entries({
      input,
      signal,
      signal_any: signal,
      poll_signal: pollSignal,
      receive,
      reply,
      memory,
      call_agent: callAgent,
      branch,
      compensation,
      spawn_actor: spawnActor(mostActors),
      supervise_actor: supervise(mostActors),
      actor_status: statusOfActor,
      whereis,
      spawn_agent: spawnAgent,
      agent_status: statusOfAgent,
      lookup_agent: lookupAgent,
    }),
    ...addressed(actorCalls, "actor"),
    ...addressed(agentCalls, "agent"),
  ];
  return new Map(calls.map(([fn, call]) => [fn, reachingAbroad(fn, call)]));
}
