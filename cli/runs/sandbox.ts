import { createSandbox } from "../../src/sandbox/pool.ts";
import type { Sandbox } from "../../src/sandbox/sandbox.ts";

let sandbox: Sandbox | undefined;

/** This command's sandbox. The first call starts its executor, which takes about as long as loading everything else. */
export const commandSandbox = (): Sandbox => (sandbox ??= createSandbox({ env: process.env }));
