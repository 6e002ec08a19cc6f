import { lstatSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { createChild } from "../actor/birth.ts";
import { spawnerOf } from "../actor/post.ts";
import type { CallContext, StoreCall } from "../actor/store-call.ts";
import { ChidoriError } from "../errors.ts";
import { type ActorRecord, pidOf } from "../protocol/actor.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import { actorStatus, waitingFor } from "../protocol/outcome.ts";
import type { Settings } from "../protocol/settings.ts";
import type { Reader } from "../store/reader.ts";
import { addressedCalls } from "./addressed.ts";
import {
  filesOf,
  invalid,
  moduleAt,
  nonEmpty,
  objectOr,
  optionalCount,
  optionalText,
  shown,
  spawnOptions,
  text,
} from "./args.ts";

/** An actor of the run `root`, by pid or by name. The name of one that was stopped with its parent is free. */
export function findInRun(store: Reader, root: string, target: string): ActorRecord | undefined {
  const named = store.named(root, target);
  return named && !named.orphaned ? named : store.actor(`${root}/${target}`);
}

function lookUp(target: Json | undefined, { tx, actor }: CallContext): ActorRecord | undefined {
  if (target === "parent") return spawnerOf(tx, actor);
  return (
    findInRun(tx, actor.root, text(target, "an actor's pid or name")) ??
    (target === "run" ? tx.require(actor.root) : undefined)
  );
}

function find(target: Json | undefined, context: CallContext): ActorRecord {
  const found = lookUp(target, context);
  if (found) return found;
  throw new ChidoriError(
    "NOT_FOUND",
    target === "parent" ? "unknown actor: a top-level run has no parent" : `unknown actor: ${target}`,
  );
}

export const actorCalls = addressedCalls({
  find,
  findOwn(target, context) {
    const found = find(target, context);
    if (spawnerOf(context.tx, found)?.id === context.actor.id) return found;
    throw invalid(`only the spawner of ${target} may join or stop it`);
  },
  senderId: pidOf,
});

/** What `intercept` makes of a spawner's settings. It can only narrow them. */
function intercepted(settings: Settings, { model, tools, workspace }: JsonObject): Settings {
  const subdirectory =
    optionalText(typeof workspace === "object" ? objectOr(workspace).root : workspace, "intercept.workspace") ?? "";
  const parts = subdirectory.split(/[\\/]/);
  if (isAbsolute(subdirectory) || parts.includes("..") || parts.includes(".chidori")) {
    throw invalid(`intercept.workspace must be a relative path inside the workspace, with no "..": ${subdirectory}`);
  }
  const isLink = (depth: number): boolean => {
    try {
      return lstatSync(join(settings.workspaceRoot, ...parts.slice(0, depth + 1))).isSymbolicLink();
    } catch {
      return false;
    }
  };
  if (subdirectory && parts.some((_, depth) => isLink(depth))) {
    throw invalid(`intercept.workspace must not go through a symbolic link: ${subdirectory}`);
  }
  if (tools != null && !Array.isArray(tools)) throw invalid("intercept.tools must be a list of names");
  return {
    ...settings,
    model: optionalText(model, "intercept.model") ?? settings.model,
    tools: tools?.map(shown).filter((tool) => settings.tools?.includes(tool) ?? true) ?? settings.tools,
    workspaceRoot: join(settings.workspaceRoot, subdirectory),
  };
}

export const handleOf = (actor: ActorRecord): Json => ({ pid: pidOf(actor), name: actor.name ?? null });

/** Throws unless the spawner's run may have `count` more actors. */
export function checkRoom(store: Reader, spawner: ActorRecord, count: number, mostActors: number): void {
  if ((store.require(spawner.root).spawned?.live ?? 0) + count <= mostActors) return;
  throw new ChidoriError(
    "TOO_LARGE",
    `too many actors: a run may have ${mostActors} at once.`,
    "Raise CHIDORI_MAX_ACTORS.",
  );
}

export const spawnActor = (mostActors: number): StoreCall => ({
  modules: (args) => moduleAt("root", args.source),
  start(args, { tx, actor, seq, payload }) {
    const options = objectOr(args.options);
    const birth = {
      ...spawnOptions(options),
      entry: `root:${nonEmpty(args.source, "actors.spawn: the source")}` as const,
      idleTimeoutMs: optionalCount(options.idleTimeoutMs, "idleTimeoutMs") || undefined,
      input: args.input ?? {},
      files: filesOf(payload),
      spawnSeq: seq,
    };
    checkRoom(tx, actor, 1, mostActors);
    const settings = options.intercept
      ? tx.objects.putSettings(intercepted(tx.objects.settings(actor.settings), objectOr(options.intercept)))
      : actor.settings;
    return {
      value: handleOf(createChild(tx, actor.id, { ...birth, kind: "actor", program: actor.program, settings })),
    };
  },
});

export const statusOfActor: StoreCall = {
  start(args, context): { value: Json } {
    const found = lookUp(args.target, context);
    if (!found) return { value: { pid: args.target ?? null, status: "unknown" } };
    const names = waitingFor(found);
    const status = found.status === "waiting" && names.length === 0 ? "running" : actorStatus(found);
    const { restarts, mailCount: mailbox } = found;
    return { value: { pid: pidOf(found), status, restarts, mailbox, ...(names.length > 0 && { waitingFor: names }) } };
  },
};

export const whereis: StoreCall = {
  start(args, { tx, actor }) {
    const found = tx.named(actor.root, text(args.name, "actors.lookup: the name"));
    return { value: found && !found.orphaned ? handleOf(found) : null };
  },
};
