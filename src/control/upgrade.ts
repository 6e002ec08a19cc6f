import { switchProgram } from "../actor/pins.ts";
import { isUp, note } from "../actor/status.ts";
import { ChidoriError } from "../errors.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import { guestSpecOf } from "../protocol/guest-spec.ts";
import { applyRewinds, type Entry } from "../protocol/journal.ts";
import type { Pinned } from "../protocol/program.ts";
import { dryReplay } from "../replay/dry-replay.ts";
import { pinCode } from "./code.ts";
import type { ActorView, Control } from "./control.ts";
import type { Host } from "./host.ts";
import { changeTarget, resolveTarget } from "./targets.ts";
import { viewOf } from "./views.ts";

/** An actor that keeps moving is checked again this often before it is given up on. */
const ATTEMPTS = 20;

async function checkReplays(
  host: Host,
  actor: ActorRecord,
  { program, objects }: Pinned,
  entries: Entry[],
): Promise<void> {
  const stored = host.store.objects;
  const subject = { id: actor.id, entry: program.entry };
  const { difference } = await dryReplay({
    sandbox: host.sandbox(),
    spec: guestSpecOf(subject, program, stored.settings(actor.settings), host.guestEnvironment()),
    objects: (address) => objects[address] ?? stored.text(address),
    entries,
  });
  if (difference) throw new ChidoriError("REPLAY_DIVERGED", difference.message);
}

export async function upgrade(
  host: Host,
  { target, code, dryRun, next }: Parameters<Control["upgrade"]>[0],
): Promise<ActorView> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const checked = resolveTarget(host.store, target);
    if (checked.kind === "supervisor") throw new ChidoriError("INVALID", `${target} is a supervisor, and has no code.`);
    const entries = next ? [] : applyRewinds(host.store.journal(checked)).standing;
    const pinned = await pinCode(host, code, entries);
    if (!next) await checkReplays(host, checked, pinned, entries);
    if (dryRun) return viewOf(host, checked);
    const upgraded = await changeTarget(host, checked.id, (tx, actor) => {
      const hasMoved = actor.entries !== checked.entries || actor.generation !== checked.generation;
      const mayMove =
        host.runtime.isAhead(actor.id) || (actor.busy && host.runtime.drivers.isDrivenElsewhere(tx, actor));
      if (!next && (hasMoved || mayMove)) return undefined;
      const address = tx.objects.putProgram(pinned);
      if (next) actor.nextProgram = address;
      else if (address !== actor.program) {
        switchProgram(tx, actor, address);
        note(tx, actor, `upgraded to ${actor.source}`);
        // The new code may have more to do at the point where the old one waits.
        actor.busy ||= isUp(actor);
        if (actor.busy) tx.poked.add(actor.id);
      }
      return actor;
    });
    if (upgraded) return viewOf(host, upgraded);
  }
  throw new ChidoriError(
    "OVERLOADED",
    `${target} is too busy to be checked against new code.`,
    "Try again, or pass --next.",
  );
}
