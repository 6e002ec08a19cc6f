import { unlessNotFound } from "../errors.ts";
import type { RunImage } from "../protocol/actor.ts";
import { type Holdings, holdingsOf, spawnedAgentsOf } from "../records/holdings.ts";
import type { Control } from "./control.ts";

/** A run's holdings, with the present state of the detached agents that it spawned. */
export async function holdingsWithAgents(control: Control, image: RunImage): Promise<Holdings> {
  const lookups = spawnedAgentsOf(image).map(({ run_id }) => control.get({ target: run_id }).catch(unlessNotFound));
  return holdingsOf(
    image,
    (await Promise.all(lookups)).filter((agent) => agent !== undefined),
  );
}
