import { isPausedForAnswer } from "../actor/announce.ts";
import type { ChidoriError } from "../errors.ts";
import { type ActorRecord, isSettled } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";
import { isIdle, signalWait } from "../protocol/outcome.ts";
import type { ActorView, Until } from "./control.ts";
import type { Host } from "./host.ts";
import { viewOf } from "./views.ts";

/** Another process's commits raise no events here. */
const POLL_MS = 25;

export const REACHED: Record<Until | "join", (actor: ActorRecord) => boolean> = {
  accepted: () => true,
  rest: (actor) => isSettled(actor.status) || (isIdle(actor) && (actor.status === "paused" || !!signalWait(actor))),
  join: (actor) => isSettled(actor.status) || (isIdle(actor) && isPausedForAnswer(actor)),
  end: (actor) => isSettled(actor.status),
};

/** `actor` must be as of the latest commit. Also resolves if time runs out, or if nobody is left to drive it. */
export function waitFor(
  host: Host,
  actor: ActorRecord,
  until: Until | "join",
  { timeoutMs, newest }: { timeoutMs?: number; newest?: Entry[] } = {},
): Promise<ActorView> {
  const { store, clock, events, waiters, runtime } = host;
  const isReached = REACHED[until];
  if (isReached(actor)) return Promise.resolve(viewOf(host, actor, newest));
  return new Promise((resolve, reject) => {
    let cancelPoll: (() => void) | undefined;
    const cancelTimeout = timeoutMs === undefined ? undefined : clock.after(timeoutMs, () => reread(true));
    const unwatch = events.watch(actor.id, (event) => {
      if (event.type === "commit") look(event.actor, false, event.entries);
    });
    function stop(error?: ChidoriError): void {
      unwatch();
      cancelPoll?.();
      cancelTimeout?.();
      waiters.delete(stop);
      if (error) reject(error);
    }
    function look(latest: ActorRecord, isLast: boolean, entries?: Entry[]): void {
      const isForeign = latest.driver !== runtime.drivers.me.id;
      if (isLast || isReached(latest) || (isForeign && viewOf(host, latest).interrupted)) {
        stop();
        resolve(viewOf(host, latest, entries));
      } else if (isForeign) {
        cancelPoll?.();
        cancelPoll = clock.after(POLL_MS, () => reread(false));
        runtime.drivers.ring(latest.driver, [latest.id]).catch(() => {});
      }
    }
    function reread(isLast: boolean): void {
      try {
        look(store.require(actor.id), isLast);
      } catch (error) {
        stop(error as ChidoriError);
      }
    }
    waiters.add(stop);
    look(actor, false);
  });
}

/** Calls that another process, or another node, may yet settle. */
const REACHES_OUT = /_agent$|^agent_|^memory$/;

/** A run is stuck when it has settled, or when only a person or a signal from outside could move it. */
function isStuck({ store, runtime }: Host, runId: string): boolean {
  const root = store.require(runId);
  const { id: driver } = runtime.drivers.me;
  if (isSettled(root.status)) return true;
  if (runtime.busyCount > 0 || root.busy || store.agenda(driver).some(({ id }) => id.startsWith(runId))) return false;
  return store
    .family(runId, "live")
    .every(
      ({ questions, waits, monitoring, busy }) =>
        !busy &&
        !monitoring &&
        !questions.some((question) => question.attended) &&
        !waits.some((wait) => REACHES_OUT.test(wait.fn)),
    );
}

export function waitUntilStuck(host: Host, runId: string): Promise<ActorView> {
  return new Promise((resolve, reject) => {
    let cancelLook: (() => void) | undefined;
    const unsubscribe = host.events.subscribe(undefined, () => {
      cancelLook ??= host.clock.after(0, look);
    });
    function stop(error?: ChidoriError): void {
      unsubscribe();
      cancelLook?.();
      host.waiters.delete(stop);
      if (error) reject(error);
    }
    function look(): void {
      cancelLook = undefined;
      try {
        if (!isStuck(host, runId)) return;
        resolve(viewOf(host, host.store.require(runId)));
        stop();
      } catch (error) {
        stop(error as ChidoriError);
      }
    }
    host.waiters.add(stop);
    look();
  });
}
