import { ChidoriError } from "../errors.ts";
import type { Bundle, Pinned } from "../protocol/program.ts";

export interface CheckedBundle extends Bundle {
  /** It uses `run` or exports `agent`. */
  hasEntryPoint: boolean;
}

/** Throws unless the program's entry has a handler, as far as can be told without running it. */
export function requireEntryPoint({ program, objects }: Pinned): void {
  const entry = program.modules[program.entry];
  const bundle: CheckedBundle = JSON.parse(objects[entry?.bundle ?? ""] ?? "{}");
  if (bundle.hasEntryPoint) return;
  throw new ChidoriError(
    "COMPILE_FAILED",
    `${entry?.path}: did not call run(...) and exports no \`agent\`.`,
    'Import `run` from "chidori:agent" and pass it the handler.',
  );
}
