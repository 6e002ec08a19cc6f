import type { Clock } from "../clock.ts";
import type { Compiler } from "../compiler/compiler.ts";
import type { Effects } from "../effects/effect.ts";
import type { ActorRecord, Question } from "../protocol/actor.ts";
import type { GuestEnvironment } from "../protocol/guest-spec.ts";
import type { Policy } from "../protocol/settings.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Store } from "../store/store.ts";
import type { Events } from "./events.ts";
import type { StoreCalls } from "./store-call.ts";

export type Log = (level: "info" | "warn" | "error", text: string, fields?: object) => void;

/** Everything outside the actors that they depend on. The simulator passes its own. */
export interface World {
  readonly store: Store;
  readonly clock: Clock;
  readonly compiler: Compiler;
  readonly effects: Effects;
  readonly calls: StoreCalls;
  readonly events: Events;
  /** The driver's own policy, which applies on top of each run's. */
  readonly policy: Policy;
  readonly autoApprove: boolean;
  readonly log: Log;
  /** Whether this process is about to put the question to someone itself. */
  attends(actor: ActorRecord, question: Question): boolean;
  sandbox(): Sandbox;
  guestEnvironment(): GuestEnvironment;
}
