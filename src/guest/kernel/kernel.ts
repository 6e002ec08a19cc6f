import type { Begin } from "../../protocol/journal.ts";
import type { ModuleRef } from "../../protocol/program.ts";
import { enter } from "../realm/current.ts";
import { type Realm, sharedRealm } from "../realm/realm.ts";
import type { ModuleInstance } from "../scope.ts";
import { isInputError } from "./input-schema.ts";
import { DONE, type Host, type Kernel, MORE } from "./link.ts";
import { Run } from "./run.ts";
import { encode, parse } from "./values.ts";

/** Sets up the context that all guests of an isolate share, and keeps those guests. */
export function startKernel(host: Host): Kernel {
  const runs = new Map<number, Run>();
  const shared = sharedRealm(host);

  async function load(run: Run, ref: ModuleRef, parent: number | undefined): Promise<ModuleInstance> {
    const pinned = run.spec.modules[ref];
    if (!pinned) throw new Error(`The module ${ref.slice(ref.indexOf(":") + 1)} is not part of this run's code`);
    const realm =
      run.ownRealms || shared.needsOwnRealm(pinned.bundle)
        ? (host.newContext() as { ownRealm(host: Host, run: Run): Realm }).ownRealm(host, run)
        : shared;
    return realm.instantiate(pinned, { run, parent, load });
  }

  async function start(run: Run, { input }: Begin): Promise<void> {
    try {
      const entry = await load(run, run.spec.entry, undefined);
      run.end(`"value":${encode(await entry.run(input))}`);
    } catch (error) {
      run.fail(error, isInputError(error));
    }
  }

  function resume(guest: number): Run {
    const run = runs.get(guest) as Run;
    enter(run);
    return run;
  }

  function drop(guest: number): void {
    runs.delete(guest);
    enter(undefined);
  }

  return {
    begin(guest, activation, opening) {
      if (opening) runs.set(guest, new Run(parse(opening), start));
      const run = resume(guest);
      run.activate(parse(activation));
      run.turn();
    },
    next(guest) {
      const run = resume(guest);
      if (run.turn()) return undefined;
      const report = run.misfit ? undefined : run.report();
      if (run.misfit || run.done) drop(guest);
      return run.misfit ?? (run.done ? DONE : MORE) + report;
    },
    warn: (guest, text) => resume(guest).print("warn", text),
    drop,
  };
}
