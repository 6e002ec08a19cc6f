import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { hashOf } from "../hash.ts";
import type { Pinned } from "../protocol/program.ts";
import { type Input, Inputs, unchanged } from "./inputs.ts";

const MAX_MEMORY_CHARS = 64 * 1024 * 1024;
const MAX_ENTRIES = 256;

interface Entry {
  pinned: Pinned;
  inputs: Input[];
}

const charsOf = ({ pinned }: Entry) => Object.values(pinned.objects).reduce((sum, text) => sum + text.length, 0);

/** Built programs, in memory and on disk, each valid while the files that it was built from are unchanged. */
export class BuildCache {
  readonly #dir: string | undefined;
  /** Least recently used first. */
  readonly #entries = new Map<string, Entry>();
  readonly #getting = new Map<string, Promise<Pinned>>();
  readonly #building = new Map<string, Promise<Entry>>();

  constructor(dir?: string) {
    this.#dir = dir;
  }

  /** The requests of one turn of the event loop share a look at the files, which is taken after the last of them. */
  get(key: string, build: (inputs: Inputs) => Promise<Pinned>): Promise<Pinned> {
    const getting =
      this.#getting.get(key) ??
      nextTurn().then(() => {
        this.#getting.delete(key);
        return this.#get(key, build);
      });
    this.#getting.set(key, getting);
    return getting;
  }

  async #get(key: string, build: (inputs: Inputs) => Promise<Pinned>): Promise<Pinned> {
    // A build under way may have read a file before the caller's edit, so its result is checked like any other.
    const earlier = this.#building.get(key);
    if (earlier) await earlier.catch(() => {});

    const known = this.#entries.get(key) ?? this.#load(key);
    if (known?.inputs.every(unchanged)) return this.#keep(key, known).pinned;

    let building = this.#building.get(key);
    if (!building) {
      building = this.#build(key, build).finally(() => this.#building.delete(key));
      this.#building.set(key, building);
    }
    return (await building).pinned;
  }

  /** Waits for the builds under way, and forgets what is in memory. */
  async close(): Promise<void> {
    await Promise.allSettled([...this.#getting.values(), ...this.#building.values()]);
    this.#entries.clear();
  }

  async #build(key: string, build: (inputs: Inputs) => Promise<Pinned>): Promise<Entry> {
    const inputs = new Inputs();
    // Another installation of the compiler may build differently.
    inputs.note(import.meta.filename);
    const entry = { pinned: await build(inputs), inputs: inputs.list() };
    this.#save(key, entry);
    return this.#keep(key, entry);
  }

  #keep(key: string, entry: Entry): Entry {
    const isNew = this.#entries.get(key) !== entry;
    this.#entries.delete(key);
    if (isNew) this.#makeRoom(charsOf(entry));
    this.#entries.set(key, entry);
    return entry;
  }

  #makeRoom(neededChars: number): void {
    let chars = this.#entries.values().reduce((sum, entry) => sum + charsOf(entry), neededChars);
    for (const [key, entry] of this.#entries) {
      if (chars <= MAX_MEMORY_CHARS && this.#entries.size < MAX_ENTRIES) return;
      this.#entries.delete(key);
      chars -= charsOf(entry);
    }
  }

  /** The compiler's own path is in the name, so no installation reads another's format. */
  #fileName(key: string): string {
    return `${hashOf(`${import.meta.filename}\n${key}`)}.json`;
  }

  #load(key: string): Entry | undefined {
    if (!this.#dir) return undefined;
    try {
      const entry: Entry = JSON.parse(readFileSync(join(this.#dir, this.#fileName(key)), "utf8"));
      const intact = Object.entries(entry.pinned.objects).every(([address, text]) => hashOf(text) === address);
      return intact && entry.inputs.length > 0 ? entry : undefined;
    } catch {
      return undefined;
    }
  }

  #save(key: string, entry: Entry): void {
    const dir = this.#dir;
    if (!dir) return;
    try {
      mkdirSync(dir, { recursive: true, mode: 0o700 });
      const draft = join(dir, `${randomUUID()}.tmp`);
      writeFileSync(draft, JSON.stringify(entry), { mode: 0o600 });
      renameSync(draft, join(dir, this.#fileName(key)));

      const files = readdirSync(dir);
      if (files.length <= MAX_ENTRIES) return;
      const dated = files.map((name) => ({ name, atMs: statSync(join(dir, name)).mtimeMs }));
      for (const { name } of dated.sort((a, b) => b.atMs - a.atMs).slice(MAX_ENTRIES)) rmSync(join(dir, name));
    } catch {
      // A read-only or full disk costs only the next start's time.
    }
  }
}
