// Code and templates that a running program names by a computed path are pinned to it on first use.
import { realpath, stat } from "node:fs/promises";
import { relative, resolve, sep } from "node:path";
import { ChidoriError, messageOf } from "../errors.ts";
import { hashOf } from "../hash.ts";
import type { ActorRecord } from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";
import type { ModuleRef, Pinned, Program } from "../protocol/program.ts";
import type { Tx } from "../store/tx.ts";
import { readText } from "../text.ts";
import type { FlightOwner } from "./flight.ts";
import { argsOf } from "./ledger.ts";

const LARGEST_FILE_BYTES = 16 * 2 ** 20;

/** Adds to an actor's program what it lacks of `added`. What it holds already stays as it was pinned. */
function addPins(tx: Tx, actor: ActorRecord, added: Pinned): void {
  const current = tx.objects.program(actor.program);
  const modules = { ...added.program.modules, ...current.modules };
  const files = { ...added.program.files, ...current.files };
  actor.program = tx.objects.putProgram({ program: { ...current, modules, files }, objects: added.objects });
}

type Owner = Pick<FlightOwner, "world" | "record" | "editSoon">;

/** Why each call, by `seq`, cannot have a module that it names. */
export type PinFaults = Map<number, string>;

/** Pins the modules that new calls name. Undefined if the program has them all, as it nearly always does. */
export function pinModules(owner: Owner, entries: readonly Entry[]): Promise<PinFaults> | undefined {
  const { store, calls } = owner.world;
  const program = store.objects.program(owner.record.program);
  let wanted: Map<ModuleRef, number[]> | undefined;
  for (const call of entries) {
    if (call.is !== "call" || call.outcome) continue;
    for (const ref of calls.get(call.fn)?.modules?.(argsOf({ call })) ?? []) {
      if (program.modules[ref]) continue;
      wanted ??= new Map();
      const seqs = wanted.get(ref) ?? [];
      seqs.push(call.seq);
      wanted.set(ref, seqs);
    }
  }
  return wanted && compileAll(owner, program, wanted);
}

async function compileAll(owner: Owner, program: Program, wanted: Map<ModuleRef, number[]>): Promise<PinFaults> {
  const faults: PinFaults = new Map();
  for (const [ref, seqs] of wanted) {
    try {
      const added = await owner.world.compiler.extend(program, ref);
      owner.editSoon((tx, actor) => addPins(tx, actor, added));
    } catch (error) {
      for (const seq of seqs) if (!faults.has(seq)) faults.set(seq, messageOf(error));
    }
  }
  return faults;
}

/** The text of a file of the project, which is pinned now if this is its first use. */
export async function pinnedFile(owner: Owner, path: string): Promise<string> {
  const { objects } = owner.world.store;
  const program = objects.program(owner.record.program);
  const pinnedAs = projectPathOf(program, path);
  if (Object.hasOwn(program.files, pinnedAs)) return objects.text(program.files[pinnedAs] as string);
  const { text, added } = await readProjectFile(program, path);
  owner.editSoon((tx, actor) => addPins(tx, actor, added));
  return text;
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

const projectPathOf = ({ root }: Program, path: string): string =>
  relative(root, resolve(root, path)).replaceAll(sep, "/");

async function readProjectFile(program: Program, path: string): Promise<{ text: string; added: Pinned }> {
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
