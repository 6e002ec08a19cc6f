import { isObject } from "../protocol/json.ts";
import type { EffectGroup } from "./context.ts";

const NO_DATABASE = { appDataError: { kind: "no_cluster", message: "No application database is bound to this run." } };

/** `chidori.appData` is gated like any effect, and then finds that there is no database to reach. */
export const appDataEffects = (): EffectGroup => ({
  effects: {
    async app_data({ args }, host) {
      const action = isObject(args) && args.action === "query" ? "query" : "write";
      await host.authorize(`app_data:${action}`, { action });
      return { value: NO_DATABASE };
    },
  },
});
