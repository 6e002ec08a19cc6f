// A run whose caller waits for it may take its first turn before it is stored. Nothing can leave it until then, and
// its birth shares a commit with that turn: a run that only computes is written once, and waits for one sync.
import type { Activation, GuestSpec, Report } from "../protocol/activation.ts";
import type { Begin } from "../protocol/journal.ts";
import type { Guest } from "../sandbox/sandbox.ts";
import type { World } from "./world.ts";

/** A run that takes longer is stored meanwhile, so that it can be seen and cancelled. */
const LONGEST_WAIT_MS = 25;

export interface HeadStart {
  begin: Begin;
  guest: Guest;
  reporting: Promise<Report | "lost">;
  /** Set once `reporting` has resolved. */
  report?: Report | "lost";
}

/** Resolves when the first turn is over, or has had its time. */
export function takeHeadStart(world: World, spec: GuestSpec, begin: Begin): Promise<HeadStart> {
  const guest = world.sandbox().open(spec, world.store.objects.text);
  const activation: Activation = { events: [begin] };
  const headStart: HeadStart = { begin, guest, reporting: guest.activate(activation) };
  return new Promise((resolve) => {
    const cancel = world.clock.after(LONGEST_WAIT_MS, () => resolve(headStart));
    const arrive = (report?: Report | "lost"): void => {
      headStart.report = report;
      cancel();
      resolve(headStart);
    };
    headStart.reporting.then(arrive, () => arrive());
  });
}
