import type { Placement } from "../control/host.ts";
import { ChidoriError } from "../errors.ts";
import type { Registry } from "./registry.ts";
import type { Router } from "./router.ts";

export function placementOf(node: string, router: Router, registry: Registry, takesWork: () => boolean): Placement {
  const claim = (name: string | undefined): Promise<boolean> =>
    router.patiently(async () => (await router.claim(`agent:${name}`)) === router.self);
  return {
    node,
    async claimNames([first, ...rest]) {
      if (!takesWork() || !(await claim(first))) return false;
      for (const name of rest) {
        if (await claim(name)) continue;
        throw new ChidoriError(
          "ALREADY_EXISTS",
          `The name ${name} belongs to another node than ${first}.`,
          "Pick another.",
        );
      }
      return true;
    },
    claimTick: async (schedule, dueAtMs) => takesWork() && registry.claimTick(schedule, dueAtMs, router.self),
  };
}
