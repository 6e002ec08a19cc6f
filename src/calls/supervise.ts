// `actors.supervise`: a tree of child actors under supervisors, all made in one transaction.
import type { ChildSpec } from "../../supervisor/children.ts";
import { DEFAULT_FLAGS, DEFAULT_SHUTDOWN_MS, type Flags, LIFETIMES, STRATEGIES } from "../../supervisor/spec.ts";
import { type Birth, checkActorName, createChild } from "../actor/birth.ts";
import type { StoreCall } from "../actor/store-call.ts";
import { configureSupervisor, startHeld } from "../actor/supervision.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import { isObject, type Json, type JsonObject } from "../protocol/json.ts";
import type { ModuleRef } from "../protocol/program.ts";
import type { Tx } from "../store/tx.ts";
import { checkRoom, handleOf } from "./actors.ts";
import { filesOf, invalid, moduleAt, nonEmpty, objectOr, oneOf, optionalCount, optionalText } from "./args.ts";

/** A spec that has been checked. A supervisor has `flags`. */
interface Plan extends Omit<ChildSpec, "id"> {
  birth: Pick<Birth, "kind" | "name" | "input"> & Partial<Birth>;
  flags?: Flags;
  children: Plan[];
}

function supervisorPlan(spec: JsonObject, name: string | undefined): Plan {
  const { children } = spec;
  if (!Array.isArray(children)) throw invalid("actors.supervise: children must be a list");
  const count = (key: Exclude<keyof Flags, "strategy">) => optionalCount(spec[key], `actors.supervise: ${key}`);
  const backoffMs = count("backoffMs") ?? DEFAULT_FLAGS.backoffMs;
  return {
    birth: { kind: "supervisor", name, input: {} },
    lifetime: lifetimeOf(spec),
    flags: {
      strategy: oneOf(spec.strategy, "actors.supervise: strategy", STRATEGIES) ?? DEFAULT_FLAGS.strategy,
      intensity: count("intensity") ?? DEFAULT_FLAGS.intensity,
      periodMs: count("periodMs") ?? DEFAULT_FLAGS.periodMs,
      backoffMs,
      maxBackoffMs: count("maxBackoffMs") ?? Math.max(DEFAULT_FLAGS.maxBackoffMs, backoffMs),
    },
    children: children.map(childPlan),
  };
}

function childPlan(spec: Json): Plan {
  if (!isObject(spec)) throw invalid("actors.supervise: each child must be an object");
  const name = nonEmpty(spec.name, "actors.supervise: a child's name");
  if (spec.children !== undefined) return supervisorPlan(spec, name);
  return {
    birth: {
      kind: "actor",
      name,
      entry: `root:${nonEmpty(spec.source, `actors.supervise: the source of ${name}`)}`,
      input: spec.input ?? {},
      restart: {
        mode: oneOf(spec.restart, "actors.supervise: restart", ["resume", "clean"]) ?? "resume",
        poison: oneOf(spec.poison, "actors.supervise: poison", ["dead-letter", "fail"]) ?? "dead-letter",
      },
      mailLimit: optionalCount(spec.mailboxLimit, "actors.supervise: mailboxLimit"),
    },
    lifetime: lifetimeOf(spec),
    shutdownMs: optionalCount(spec.shutdownMs, "actors.supervise: shutdownMs") ?? DEFAULT_SHUTDOWN_MS,
    children: [],
  };
}

const lifetimeOf = (spec: JsonObject) => oneOf(spec.lifetime, "actors.supervise: lifetime", LIFETIMES) ?? "permanent";

const flatten = (plan: Plan): Plan[] => [plan, ...plan.children.flatMap(flatten)];

function sourcesOf(spec: Json | undefined): ModuleRef[] {
  const { source, children } = objectOr(spec);
  return Array.isArray(children) ? children.flatMap(sourcesOf) : moduleAt("root", source);
}

/** Every actor of the tree is born held, so that its name and mailbox exist before any of them runs. */
function create(tx: Tx, parent: ActorRecord, plan: Plan, shared: Pick<Birth, "spawnSeq" | "files">): ActorRecord {
  const { entry, program, settings } = parent;
  const supervisor = parent.kind === "supervisor" ? parent.id : undefined;
  const files = plan.flags ? undefined : shared.files;
  const actor = createChild(tx, parent.id, {
    entry,
    program,
    settings,
    ...shared,
    files,
    ...plan.birth,
    supervisor,
    held: true,
  });
  const specs = plan.children.map((child) => {
    const { lifetime, shutdownMs } = child;
    return { id: create(tx, actor, child, shared).id, lifetime, shutdownMs };
  });
  if (plan.flags) configureSupervisor(tx, actor, plan.flags, specs);
  return actor;
}

export const supervise = (mostActors: number): StoreCall => ({
  modules: (args) => sourcesOf(args.spec),
  start(args, { tx, actor, seq, payload }) {
    const spec = objectOr(args.spec);
    const plan = supervisorPlan(spec, optionalText(spec.name, "actors.supervise: the name"));
    const plans = flatten(plan);
    const names = new Set<string>();
    for (const name of plans.flatMap(({ birth }) => birth.name ?? [])) {
      if (names.has(name)) throw invalid(`actors.supervise: the name ${name} is used twice`);
      checkActorName(tx, actor.root, name);
      names.add(name);
    }
    checkRoom(tx, actor, plans.length, mostActors);
    const top = create(tx, actor, plan, { spawnSeq: seq, files: filesOf(payload) });
    startHeld(tx, top);
    return { value: handleOf(top) };
  },
});
