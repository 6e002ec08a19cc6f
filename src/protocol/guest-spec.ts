import type { GuestSpec } from "./activation.ts";
import type { ActorRecord } from "./actor.ts";
import type { Program } from "./program.ts";
import type { Settings } from "./settings.ts";

/** What a guest takes from the process that drives it, and not from its run. */
export type GuestEnvironment = Pick<GuestSpec, "env" | "lax">;

export function guestSpecOf(
  { id, entry }: Pick<ActorRecord, "id" | "entry">,
  { modules, tools }: Program,
  { model }: Pick<Settings, "model">,
  { env, lax }: GuestEnvironment,
): GuestSpec {
  return { id, entry, modules, tools, model, env, lax };
}
