import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { readText } from "../text.ts";
import type { Manifest } from "./manifest.ts";

const FILE_NAMES = ["chidori.app.yml", "chidori.app.yaml", "chidori.app.json"];

export interface ManifestSource {
  /** The value of `--app`. */
  app?: string;
  /** Where to look if no file is named: the served agent's directory, else the project's. */
  dir: string;
  env: NodeJS.ProcessEnv;
}

/** Finds, reads and checks the app manifest, and starts nothing. Resolves `undefined` if there is none. */
export async function loadManifest({ app, dir, env }: ManifestSource): Promise<Manifest | undefined> {
  const named = app || env.CHIDORI_APP_MANIFEST;
  const file = named ? resolve(named) : FILE_NAMES.map((name) => resolve(dir, name)).find(existsSync);
  if (!file) return undefined;
  const { parseManifest } = await import("./parse.ts");
  return parseManifest(readText(file), file, env);
}
