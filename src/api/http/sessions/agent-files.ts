import { statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { HttpApiOptions } from "../options.ts";
import { Refusal } from "../refusal.ts";

const FILE_NAME = /^[A-Za-z0-9._-]{1,124}\.ts$/;

/** The files that a session may run: the served agent, and those beside it. */
export class AgentFiles {
  readonly #served: string | undefined;
  readonly #dir: string;

  constructor({ agent, dir }: Pick<HttpApiOptions, "agent" | "dir">) {
    this.#served = agent;
    this.#dir = agent === undefined ? dir : dirname(agent);
  }

  /** The path for a request's `agent` field. If no file is there, starting it is refused. */
  choose(name: string | undefined): string {
    if (name === undefined) {
      if (this.#served !== undefined) return this.#served;
      throw new Refusal(400, "This server has no agent file. Name one in the field `agent`.");
    }
    if (!FILE_NAME.test(name)) {
      throw new Refusal(400, "`agent` must be a file name of A-Z a-z 0-9 . _ -, ending in .ts, under 128 characters.");
    }
    return join(this.#dir, name);
  }

  async list(): Promise<{ name: string; default: boolean }[]> {
    const names = (await readdir(this.#dir)).filter((name) => name.endsWith(".ts") && this.#has(name));
    return names.sort().map((name) => ({ name, default: name === basename(this.#served ?? "") }));
  }

  #has(name: string): boolean {
    return statSync(join(this.#dir, name), { throwIfNoEntry: false })?.isFile() ?? false;
  }
}
