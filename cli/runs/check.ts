import { requireEntryPoint } from "../../src/compiler/entry-point.ts";
import { createCompiler } from "../../src/compiler/pinning.ts";
import type { Pinned } from "../../src/protocol/program.ts";
import { print } from "../support/output.ts";
import { EXIT } from "../support/program.ts";

export async function check(file: string): Promise<void> {
  process.exitCode = EXIT.usage;
  requireEntryPoint(await compile(file));
  process.exitCode = 0;
  print(`OK: ${file}`);
}

/** Compiles with no cache, so nothing is written. */
export function compile(file: string): Promise<Pinned> {
  const compiler = createCompiler();
  return compiler.pin(file, process.cwd()).finally(() => compiler.close());
}
