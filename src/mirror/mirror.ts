// The mirror as a service sees it. Nothing here is loaded unless CHIDORI_RUN_STORE is set.
import type { Host } from "../control/host.ts";
import { openBackend } from "./backend.ts";
import { type Copier, startCopier } from "./copier.ts";

export interface Mirror {
  /** Starts copying. Call it before this process changes any run. */
  follow(host: Host): Promise<void>;
  /** Gives the daemon every mirrored run that its store lacks. Call it before the daemon picks up its work. */
  takeOver(host: Host): Promise<void>;
  /** The age of the oldest change that has not been copied. */
  lagMs(): number;
  /** Waits for the copies that are due. Call it after the last commit, with the store still open. */
  close(): Promise<void>;
}

/** Throws if the settings are wrong. A mirror that cannot be reached stops nothing. */
export async function openMirror(env: NodeJS.ProcessEnv, projectDir: string): Promise<Mirror> {
  const backend = await openBackend(env, projectDir);
  let copier: Copier | undefined;
  return {
    async follow(host) {
      copier = await startCopier(host, backend);
    },
    takeOver: async (host) => (await import("./take-over.ts")).takeOver(host, backend, env),
    lagMs: () => copier?.lagMs() ?? 0,
    close: async () => copier?.close(),
  };
}
