// Code and templates that a running program names by a computed path are pinned to it on first use.
import { realpath, stat } from "node:fs/promises";
import { relative, resolve, sep } from "node:path";
import { ChidoriError } from "../errors.ts";
import { hashOf } from "../hash.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import type { Pinned, Program } from "../protocol/program.ts";
import type { Tx } from "../store/tx.ts";
import { readText } from "../text.ts";

const LARGEST_FILE_BYTES = 16 * 2 ** 20;

/** Adds to an actor's program what it lacks of `added`. What it holds already stays as it was pinned. */
export function addPins(tx: Tx, actor: ActorRecord, added: Pinned): void {
  const current = tx.objects.program(actor.program);
  const modules = { ...added.program.modules, ...current.modules };
  const files = { ...added.program.files, ...current.files };
  actor.program = tx.objects.putProgram({ program: { ...current, modules, files }, objects: added.objects });
}

/** Moves an actor to other code. */
export function switchProgram(tx: Tx, actor: ActorRecord, address: string): void {
  const { entry, modules } = tx.objects.program(address);
  if (address !== actor.program) {
    actor.formerPrograms = [
      ...(actor.formerPrograms ?? []),
      { program: actor.program, calls: actor.calls, at: tx.now },
    ];
  }
  Object.assign(actor, {
    program: address,
    nextProgram: undefined,
    entry,
    source: modules[entry]?.path ?? actor.source,
  });
}

export const projectPathOf = ({ root }: Program, path: string): string =>
  relative(root, resolve(root, path)).replaceAll(sep, "/");

/** Reads a file of the project that is not pinned yet. */
export async function pinFile(program: Program, path: string): Promise<{ text: string; added: Pinned }> {
  const file = resolve(program.root, path);
  const real = await realpath(file).catch(() => file);
  const isWithin = (directory: string): boolean => !relative(directory, real).startsWith("..");
  if (!isWithin(program.root) && !isWithin(program.cwd))
    throw new ChidoriError("INVALID", `${path} is outside the project.`);
  const stats = await stat(real).catch(() => undefined);
  if (stats && (!stats.isFile() || stats.size > LARGEST_FILE_BYTES)) {
    throw new ChidoriError("TOO_LARGE", `${path} is not a regular file of at most ${LARGEST_FILE_BYTES} bytes.`);
  }
  const text = readText(file);
  const address = hashOf(text);
  const files = { [projectPathOf(program, path)]: address };
  return { text, added: { program: { ...program, files }, objects: { [address]: text } } };
}
