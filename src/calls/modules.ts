// Calls that name another module. The runtime pins it first, and rejects the call if it cannot.
import { createChild } from "../actor/birth.ts";
import { mailboxOf } from "../actor/post.ts";
import type { StoreCall } from "../actor/store-call.ts";
import { runSeq } from "../protocol/actor.ts";
import type { JsonObject } from "../protocol/json.ts";
import { filesOf, invalid, moduleAt, nonEmpty, objectOr, optionalCount, optionalText } from "./args.ts";

/** Settling lets the guest run the module; the call's recorded outcome is the module's. */
export const callAgent: StoreCall = {
  modules: (args) => moduleAt("root", args.path),
  start(args) {
    nonEmpty(args.path, "callAgent: the path");
    return { value: null };
  },
};

export const compensation: StoreCall = {
  modules: (args) => moduleAt("root", args.agent),
  start(args) {
    nonEmpty(args.name, "compensation.register: the name");
    nonEmpty(args.agent, "compensation.register: the agent path");
    return { value: { registered: true } };
  },
};

const variantsOf = ({ variants }: JsonObject): JsonObject[] => (Array.isArray(variants) ? variants.map(objectOr) : []);

/** Each variant is an actor of its own. Those beyond `concurrency` are held back until another rests. */
export const branch: StoreCall = {
  modules: (args) => variantsOf(args).flatMap((variant) => moduleAt("cwd", variant.source)),
  start(args, { tx, actor, seq, key, payload }) {
    const concurrency = Math.max(optionalCount(args.concurrency, "branch: concurrency") ?? 1, 1);
    const variants = variantsOf(args).map((variant, k) => ({
      entry: `cwd:${nonEmpty(variant.source, `branch: the source of variant ${k}`)}` as const,
      name: optionalText(variant.label, "branch: a label") ?? `branch-${k}`,
      input: variant.input ?? {},
    }));
    if (variants.length === 0) throw invalid("branch needs a non-empty list of variants");
    // After a rewind or a fresh start, a call's number can come round again.
    const call = `op${runSeq(actor, seq)}`;
    const prefix = tx.actor(`${actor.root}/${call}-branch-0`) ? `${call}.${actor.generation}` : call;
    tx.edit(mailboxOf(tx, actor).id).borrowers ??= [];
    const { program, settings } = actor;
    const branches = variants.map((variant, k) => {
      const birth = { ...variant, program, settings, spawnSeq: seq, files: filesOf(payload), held: k >= concurrency };
      return createChild(tx, actor.id, { ...birth, kind: "branch" }, `${prefix}-branch-${k}`);
    });
    const fork = { key, ids: branches.map(({ id }) => id) };
    for (const each of branches) each.fork = fork;
    return undefined;
  },
};
