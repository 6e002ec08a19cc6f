// One rendering on MiniJinja. It does no I/O: it reports the files that it lacks, and is run again with them.
import { Environment } from "minijinja-js";
import type { Json } from "../../protocol/json.ts";
import { MAX_CONTENT_BYTES, overLimit } from "../limits.ts";
import { describe, type Fault, faultOf, traceIntoIncludes } from "./faults.ts";

/** Instructions that one rendering may run: enough to lay out a table of some hundred thousand rows. */
const FUEL = 5_000_000;

export interface Job {
  /** How errors name the main template. */
  name: string;
  source: string;
  vars: Json;
  /** By the name that a template wrote: its text, or why it cannot be read. */
  files: [name: string, file: { text: string } | { problem: string }][];
}

export type Rendering = { text: string } | { needs: string[] } | { error: string };

/** MiniJinja escapes by a name's extension, which this hides. */
const NAME_SUFFIX = "§§";
const NEED = "__need";

/** Comments and raw blocks, to be skipped, or a tag that loads a template, split around the expression that names it. */
const LOADING_TAG = new RegExp(
  [
    /\{#.*?#\}|\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}|\{\{.*?\}\}/,
    /(\{%[-+]?\s*(?:include|extends|import|from)\b)((?:"[^"]*"|'[^']*'|[^"'])+?)(?=\s(?:as|import|ignore|with|without)\b|[-+]?%\})/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gs",
);

/** The binding has no loader, so each name, even a computed one, is passed through a function that notes it. */
const withNeeds = (source: string): string =>
  source.replace(LOADING_TAG, (whole, tag, expression) => (tag ? `${tag} ${NEED}(${expression}) ` : whole));

export function render({ name, source, vars, files }: Job): Rendering {
  const known = new Map(files);
  const texts = new Map(files.flatMap(([file, found]) => ("text" in found ? [[file, found.text] as const] : [])));
  const needs = new Set<string>();
  const need = (file: unknown): unknown => {
    if (typeof file !== "string") return Array.isArray(file) ? file.map(need) : file;
    if (!known.has(file)) needs.add(file);
    return file + NAME_SUFFIX;
  };

  const environment = createEnvironment();
  const attempt = (action: () => string | undefined): string | Fault | undefined => {
    try {
      return action();
    } catch (error) {
      // A trap leaves the engine corrupt, so it must end the process.
      if (!(error instanceof Error) || error.name === "RuntimeError" || error.name === "RangeError") throw error;
      return faultOf(error.message.replaceAll(NAME_SUFFIX, ""), NEED);
    }
  };
  const renderMain = (text: string) =>
    attempt(() => environment.renderNamedStr(name + NAME_SUFFIX, withNeeds(text), vars)) as string | Fault;

  try {
    environment.addGlobal(NEED, need);
    for (const [file, text] of texts) {
      const fault = attempt(() => void environment.addTemplate(file + NAME_SUFFIX, withNeeds(text)));
      if (typeof fault === "object") return { error: describe(fault) };
    }
    const result = renderMain(source);
    if (needs.size > 0) return { needs: [...needs] };
    if (typeof result === "string") {
      const fits = Buffer.byteLength(result) <= MAX_CONTENT_BYTES;
      return fits ? { text: result } : { error: overLimit("Failed to render template: the result") };
    }
    const fault = traceIntoIncludes(result, { name, source, texts }, renderMain);
    const missing = fault.problem.startsWith("template not found") ? known.get(fault.names ?? "") : undefined;
    return { error: missing && "problem" in missing ? missing.problem : describe(fault) };
  } finally {
    environment.free();
  }
}

function createEnvironment(): Environment {
  const environment = new Environment();
  environment.debug = true;
  environment.trimBlocks = true;
  environment.lstripBlocks = true;
  // The binding's own spelling.
  environment.undefinedBehavior = "semi_strct";
  environment.fuel = FUEL;
  environment.enablePyCompat();
  return environment;
}
