// Reading runs back from a mirror.
import { ChidoriError, messageOf } from "../errors.ts";
import { hashOf } from "../hash.ts";
import type { RunImage } from "../protocol/actor.ts";
import { isRunName } from "../rundir/layout.ts";
import { type Backend, openBackend } from "./backend.ts";
import { inBatches } from "./batches.ts";
import {
  CODE_FOLDER,
  fold,
  isSegmentName,
  isWholeName,
  parseSegment,
  revisionOf,
  type Segment,
  unpack,
} from "./segments.ts";

const ATTEMPTS = 3;

export interface MirroredRun {
  actors: RunImage["actors"];
  /** The addresses of its code. */
  objects: string[];
  revision: number;
  /** The directory of the project that it came from. */
  dir: string;
}

export class MirrorReader {
  readonly #backend: Backend;
  readonly #objects = new Map<string, Promise<string>>();

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Newest first. */
  async runIds(): Promise<string[]> {
    const folders = await this.#reach(this.#backend.folders());
    return folders
      .filter((name) => name !== CODE_FOLDER && isRunName(name))
      .sort()
      .reverse();
  }

  async run(runId: string): Promise<MirroredRun | undefined> {
    if (runId === CODE_FOLDER || !isRunName(runId)) return undefined;
    // Segments vanish under a reader when a newer whole copy replaces them.
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const all = (await this.#reach(this.#backend.names(runId))).filter(isSegmentName).sort();
      const start = all.findLastIndex(isWholeName);
      if (start < 0) return undefined;
      const names = all.slice(start);
      const segments = await inBatches(names, (name) => this.#segment(runId, name));
      if (segments.every((segment) => segment !== undefined)) return newestOf(names, segments);
    }
    throw new ChidoriError("UNAVAILABLE", `The run ${runId} keeps changing in the mirror.`, "Try again.");
  }

  /** The run with its code. */
  async image({ actors, objects }: MirroredRun): Promise<RunImage> {
    const texts = await inBatches(objects, async (address) => {
      const text = this.#objects.get(address) ?? this.#object(address);
      this.#objects.set(address, text);
      return [address, await text];
    });
    return { actors, objects: Object.fromEntries(texts) };
  }

  async #segment(runId: string, name: string): Promise<Segment | undefined> {
    const where = `${runId}/${name} in the mirror ${this.#backend.label}`;
    const bytes = await this.#reach(this.#backend.get(runId, name));
    return bytes && parseSegment(await unpack(bytes, where), where);
  }

  async #object(address: string): Promise<string> {
    const where = `${CODE_FOLDER}/${address} in the mirror ${this.#backend.label}`;
    const bytes = await this.#reach(this.#backend.get(CODE_FOLDER, address));
    const text = bytes && (await unpack(bytes, where));
    if (text !== undefined && hashOf(text) === address) return text;
    throw new ChidoriError("DAMAGED", `${where} is missing or changed.`);
  }

  #reach<T>(request: Promise<T>): Promise<T> {
    return request.catch((error) => {
      const cause = `Cannot read the mirror ${this.#backend.label}: ${messageOf(error).replace(/\.$/, "")}.`;
      throw new ChidoriError("UNAVAILABLE", cause, "Check CHIDORI_RUN_STORE and the variables that go with it.");
    });
  }
}

/** The run as of the newest segment that descends from the first, which is whole. */
function newestOf(names: string[], segments: Segment[]): MirroredRun {
  const descendants = new Map<string | undefined, Segment>();
  let newest = "";
  for (const [at, segment] of segments.entries()) {
    if (at > 0 && !descendants.has(segment.parent)) continue;
    newest = names[at] as string;
    descendants.set(newest, segment);
  }
  const chain: Segment[] = [];
  for (let link = descendants.get(newest); link; link = descendants.get(link.parent)) chain.push(link);
  const objects = [...new Set(chain.flatMap((segment) => segment.objects))];
  return { actors: fold(chain.toReversed()), objects, revision: revisionOf(newest), dir: chain[0]?.dir ?? "" };
}

/** Opens the mirror that the environment names, for the length of `read`. */
export async function readMirror<T>(
  env: NodeJS.ProcessEnv,
  projectDir: string,
  read: (mirror: MirrorReader) => Promise<T>,
): Promise<T> {
  const backend = await openBackend(env, projectDir);
  return read(new MirrorReader(backend)).finally(() => backend.close());
}
