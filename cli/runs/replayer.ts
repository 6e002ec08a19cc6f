import { guestEnvironment } from "../../src/effects/guest-environment.ts";
import type { Pinned } from "../../src/protocol/program.ts";
import type { Replayer } from "../../src/replay/verify.ts";
import type { Sandbox } from "../../src/sandbox/sandbox.ts";

/** Replays with the guest environment that a live run in this process would have. */
export function replayerOf(sandbox: Sandbox, pinned?: Pinned): Replayer {
  return { sandbox, pinned, environment: guestEnvironment(process.env) };
}
