// Follows one run until it can go no further here.
import type { RunEvent } from "../../src/actor/events.ts";
import type { ActorView } from "../../src/control/control.ts";
import { isSettled, type RunImage } from "../../src/protocol/actor.ts";
import { unlessAborted } from "./abort.ts";
import { Attendant } from "./attendant.ts";
import type { Foreground } from "./foreground.ts";

export interface Drive {
  runId: string;
  /** Sets the run going. */
  begin(): Promise<unknown>;
  onEvent(event: RunEvent): void;
  /** Has models stream their replies, as `prompt` events. */
  streamed?: boolean;
  /** The run as it stood, if it is being resumed. */
  image?: RunImage;
  /** Resolves when it cannot move without a person or an outside signal. The default follows the root. */
  stuck?(): Promise<ActorView>;
  /** Stops following it, besides Ctrl-C. */
  signal?: AbortSignal;
}

/** Attends its questions meanwhile. Resolves undefined if interrupted. */
export async function drive({ service, interrupted }: Foreground, run: Drive): Promise<ActorView | undefined> {
  const { runId, stuck = () => service.stuck(runId) } = run;
  const attendant = new Attendant(service.control);
  // Subscribing by id is what makes models stream.
  const unsubscribe = service.control.subscribe(run.streamed ? runId : undefined, (event) => {
    if (event.actor.root !== runId) return;
    run.onEvent(event);
    if (event.type === "commit") attendant.see(event.actor);
  });

  async function follow(): Promise<ActorView> {
    await run.begin();
    for (const { record } of run.image?.actors ?? []) {
      if (record.questions.length > 0) attendant.see(await service.control.get({ target: record.id }));
    }
    for (;;) {
      const { handled } = attendant;
      const view = await stuck();
      if (isSettled(view.status)) return view;
      await attendant.done();
      if (attendant.handled === handled) return view;
    }
  }

  try {
    return await unlessAborted(
      Promise.race([follow(), attendant.failed]),
      run.signal ? AbortSignal.any([interrupted, run.signal]) : interrupted,
    );
  } finally {
    unsubscribe();
    attendant.withdrawAll();
  }
}
