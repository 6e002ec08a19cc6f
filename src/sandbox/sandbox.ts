import type { Activation, GuestSpec, Report } from "../protocol/activation.ts";
import type { ObjectReader } from "../protocol/program.ts";

/** Where agent code runs. */
export interface Sandbox {
  /** Makes a fresh guest. Nothing runs until its first activation. */
  open(spec: GuestSpec, objects: ObjectReader): Guest;
  /** The executor processes, for the supervision tree and for metrics. */
  executors(): ExecutorStatus[];
  close(): Promise<void>;
}

export interface Guest {
  /**
   * Runs the turns and reports on them, already checked to be well formed. One activation at a time.
   *
   * `"lost"` means that the guest's state is gone (evicted, or its isolate or executor died) and that nothing of this
   * activation counts: open another guest under the same id and replay. The sandbox remembers suspects by id, so a
   * run that is at fault ends, after a few losses, with a report whose `end` names the limit that it broke.
   */
  activate(activation: Activation): Promise<Report | "lost">;
  /** Frees the guest, and interrupts it if it is computing alone. */
  close(): void;
}

export interface ExecutorStatus {
  name: string;
  pid: number | undefined;
  status: "running" | "restarting";
  restarts: number;
  guests: number;
}
