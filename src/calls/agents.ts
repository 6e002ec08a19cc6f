import { checkAgentName, createResident } from "../actor/birth.ts";
import { debitShare } from "../actor/budget.ts";
import { withOutput } from "../actor/status.ts";
import type { CallContext, StoreCall } from "../actor/store-call.ts";
import { ChidoriError } from "../errors.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import type { Json } from "../protocol/json.ts";
import { agentOutcome } from "../protocol/outcome.ts";
import { AGENT_NAMES } from "../store/reader.ts";
import { addressedCalls } from "./addressed.ts";
import { moduleAt, nonEmpty, objectOr, optionalText, spawnOptions, text } from "./args.ts";

/** By name, or by the run id that its messages carry as their sender. */
function find(target: Json | undefined, { tx }: CallContext): ActorRecord {
  const name = text(target, "an agent's name");
  const found = tx.named(AGENT_NAMES, name) ?? (name.includes("/") ? undefined : tx.actor(name));
  if (!found) throw new ChidoriError("NOT_FOUND", `unknown agent: ${name}`);
  return found;
}

export const agentCalls = addressedCalls({ find, findOwn: find, senderId: (caller) => caller.root });

const handleOf = ({ name, id }: ActorRecord): Json => ({ name: name ?? id, runId: id });

export const spawnAgent: StoreCall = {
  modules: (args) => moduleAt("root", args.source),
  start(args, { tx, actor, seq }) {
    const options = objectOr(args.options);
    const birth = {
      ...spawnOptions(options),
      entry: `root:${nonEmpty(args.source, "agents.spawn: the source")}` as const,
      input: args.input ?? {},
      spawnSeq: seq,
      spawner: actor.root,
    };
    const model = optionalText(options.model, "model");
    if (birth.name !== undefined) checkAgentName(tx, birth.name);
    debitShare(tx, actor, birth.budget);
    const settings = model ? tx.objects.putSettings({ ...tx.objects.settings(actor.settings), model }) : actor.settings;
    return { value: handleOf(createResident(tx, { ...birth, kind: "agent", program: actor.program, settings })) };
  },
};

export const statusOfAgent: StoreCall = {
  start(args, context) {
    const { tx } = context;
    const agent = find(args.target, context);
    return {
      value: { ...agentOutcome(withOutput(tx, agent)), live: agent.busy && tx.driver(agent.driver) !== undefined },
    };
  },
};

export const lookupAgent: StoreCall = {
  start(args, { tx }) {
    const agent = tx.named(AGENT_NAMES, text(args.name, "agents.lookup: the name"));
    return { value: agent ? handleOf(agent) : null };
  },
};
