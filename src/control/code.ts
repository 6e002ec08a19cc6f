import { argsOf } from "../actor/ledger.ts";
import { ChidoriError } from "../errors.ts";
import type { Entry } from "../protocol/journal.ts";
import type { Pinned } from "../protocol/program.ts";
import type { Code } from "./control.ts";
import type { Host } from "./host.ts";

/** The program that `code` stands for, with the modules that the calls of `journal` named by computed paths. */
export async function pinCode(
  { compiler, dir, calls }: Host,
  code: Code,
  journal: readonly Entry[] = [],
): Promise<Pinned> {
  let pinned = "file" in code ? await compiler.pin(code.file, dir) : code;
  const refs = journal.flatMap((call) => (call.is === "call" && calls.get(call.fn)?.modules?.(argsOf({ call }))) || []);
  for (const ref of new Set(refs)) {
    if (pinned.program.modules[ref]) continue;
    try {
      const { program, objects } = await compiler.extend(pinned.program, ref);
      pinned = { program, objects: { ...pinned.objects, ...objects } };
    } catch (error) {
      // The call may have failed for this very reason. If it needs the module, replay says so.
      if (!(error instanceof ChidoriError)) throw error;
    }
  }
  return pinned;
}
