// The first code in every context.
import { startKernel } from "./kernel/kernel.ts";
import type { Host, Kernel } from "./kernel/link.ts";
import { harden } from "./realm/harden.ts";

export { ownRealm } from "./realm/realm.ts";

/**
 * `declared` is all that the prelude's modules declare. Any of it may be handed to a program, as a class is through
 * its instances, so all of it is frozen: these modules must keep no state in their own objects or arrays.
 */
export function start(host: Host, declared: unknown[]): Kernel {
  const kernel = startKernel(host);
  harden(declared);
  return kernel;
}
