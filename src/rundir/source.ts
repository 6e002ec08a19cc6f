// The JSON in a run directory's files, with every fault traced to its file and line.
import { join } from "node:path";
import type { ZodType } from "zod";
import { ChidoriError } from "../errors.ts";
import type { Json } from "../protocol/json.ts";
import { checkNesting } from "../protocol/limits.ts";
import type { FileName } from "./layout.ts";
import type { RunFiles } from "./write.ts";

/** Makes the error for a fault in one place, given the end of a sentence about that place. */
export type Refuse = (fault: string) => ChidoriError;

export function check<T>(schema: ZodType<T>, value: Json, refuse: Refuse): T {
  const result = schema.safeParse(value);
  if (!result.success) throw refuse(`has no valid "${result.error.issues[0]?.path.join(".") || "object"}"`);
  return result.data;
}

export function parse(text: string, refuse: Refuse): Json {
  try {
    const value = JSON.parse(text);
    checkNesting(value, "It");
    return value;
  } catch (error) {
    throw refuse(error instanceof SyntaxError ? "is not valid JSON" : "is nested too deeply");
  }
}

export class Source {
  readonly path: string;
  readonly #files: RunFiles;

  constructor(files: RunFiles, path: string) {
    this.#files = files;
    this.path = path;
  }

  refusal(name: FileName, line?: number): Refuse {
    const place = join(this.path, name) + (line === undefined ? "" : ` line ${line}`);
    return (fault) => new ChidoriError("DAMAGED", `${place} ${fault}.`, "Restore it, or export the run again.");
  }

  json(name: FileName): Json {
    return parse(this.#text(name), this.refusal(name));
  }

  lines<T>(name: FileName, read: (value: Json, refuse: Refuse) => T): T[] {
    return this.#text(name)
      .split("\n")
      .flatMap((line, index) => {
        const refuse: Refuse = (fault) => this.refusal(name, index + 1)(fault);
        return line.trim() === "" ? [] : [read(parse(line, refuse), refuse)];
      });
  }

  #text(name: FileName): string {
    const text = this.#files[name];
    if (text === undefined) throw this.refusal(name)("is missing");
    return text;
  }
}
