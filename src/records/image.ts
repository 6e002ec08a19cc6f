// Ways into a `RunImage`.
import { ChidoriError } from "../errors.ts";
import type { ActorRecord, RunImage } from "../protocol/actor.ts";
import { applyRewinds, type Begin, type End, type Entry } from "../protocol/journal.ts";
import type { ObjectReader, Program } from "../protocol/program.ts";
import type { Settings } from "../protocol/settings.ts";

export type ActorImage = RunImage["actors"][number];

/** The root first, and every actor after its parent. */
export const actorsOf = (image: RunImage): ActorImage[] =>
  image.actors.toSorted((a, b) => a.record.ordinal - b.record.ordinal);

export function rootOf(image: RunImage): ActorImage {
  const root = image.actors.find(({ record }) => record.id === record.root);
  if (!root) throw new Error("A run image has no root.");
  return root;
}

export const readerOf =
  (objects: RunImage["objects"]): ObjectReader =>
  (address) => {
    const text = Object.hasOwn(objects, address) ? objects[address] : undefined;
    if (text === undefined) throw new ChidoriError("DAMAGED", `The run's code is incomplete: ${address} is missing.`);
    return text;
  };

export const programOf = (image: RunImage, address: string): Program => JSON.parse(readerOf(image.objects)(address));

export const settingsOf = (image: RunImage, actor: ActorRecord): Settings =>
  JSON.parse(readerOf(image.objects)(actor.settings));

/** What a new run takes over from `actor`, whichever command starts it. */
export function heritageOf(image: RunImage, actor: ActorRecord) {
  const { model, workspaceRoot, pricing, tools } = settingsOf(image, actor);
  const profile = rootOf(image).record.session?.profile;
  return { model, inherited: { workspaceRoot, tools, ...(pricing && { pricing }) }, session: profile && { profile } };
}

export const beginOf = (entries: readonly Entry[]): Begin | undefined =>
  applyRewinds(entries).standing.find((entry) => entry.is === "begin");

export const endOf = (entries: readonly Entry[]): End | undefined =>
  applyRewinds(entries).standing.findLast((entry) => entry.is === "end");
