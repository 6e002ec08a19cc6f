import type { Log } from "../actor/world.ts";
import { requireEntryPoint } from "../compiler/entry-point.ts";
import type { Service } from "../control/open.ts";
import type { Pinned } from "../protocol/program.ts";
import { type Kept, keepAlive, withDescendants } from "./keep-alive.ts";
import type { Manifest } from "./manifest.ts";
import { armSchedules, recordSchedules } from "./schedules.ts";

/**
 * Starts what a manifest asks for and is not there yet, and arms its schedules until `close`. It stops nothing. If it
 * throws, as when an agent does not compile, it has changed nothing.
 */
export async function applyManifest(
  manifest: Manifest | undefined,
  { host }: Service,
  log: Log,
): Promise<{ close(): void }> {
  if (!manifest) return { close() {} };
  const { recipes } = manifest;
  const tops = [...manifest.supervisors, ...manifest.agents];
  const code = new Map<string, Pinned>();
  for (const entry of [...tops.flatMap(withDescendants), ...recipes]) {
    if (!("file" in entry) || code.has(entry.file)) continue;
    const pinned = await host.compiler.pin(entry.file, host.dir);
    requireEntryPoint(pinned);
    code.set(entry.file, pinned);
  }
  // Every node of a cluster has the same manifest, and one of them hosts each tree.
  const hosted: Kept[] = [];
  for (const top of tops) {
    if (await host.placement.claimNames(withDescendants(top).map(({ name }) => name))) hosted.push(top);
  }
  const outdated = await host.store.write((tx) => {
    const kept = keepAlive(host, tx, hosted, code);
    recordSchedules(tx, recipes);
    return kept.outdated;
  });
  for (const { name, file } of outdated) {
    log("warn", `${name} keeps the code that it started on. To move it: chidori agents upgrade ${name} ${file}`);
  }
  return { close: armSchedules(host, recipes, log) };
}
