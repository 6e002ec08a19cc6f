import { guestEnv, Secrets } from "../../src/effects/secrets.ts";
import type { Pinned } from "../../src/protocol/program.ts";
import type { Replayer } from "../../src/replay/verify.ts";
import type { Sandbox } from "../../src/sandbox/sandbox.ts";

/** Replays with the guest environment that a live run in this process would have. */
export function replayerOf(sandbox: Sandbox, pinned?: Pinned): Replayer {
  const { env } = process;
  return {
    sandbox,
    pinned,
    environment: { env: guestEnv(env, Secrets.fromEnv(env)), lax: env.CHIDORI_REPLAY_LAX === "1" },
  };
}
