import type { GuestEnvironment } from "../protocol/guest-spec.ts";
import { guestEnv, Secrets } from "./secrets.ts";

export const guestEnvironment = (env: NodeJS.ProcessEnv, secrets = Secrets.fromEnv(env)): GuestEnvironment => ({
  env: guestEnv(env, secrets),
  lax: env.CHIDORI_REPLAY_LAX === "1",
});
