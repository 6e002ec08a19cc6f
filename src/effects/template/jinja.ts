// One rendering on MiniJinja. It does no I/O: it reports the files that it lacks, and is run again with them.
import { Environment } from "minijinja-js";
import type { Json } from "../../protocol/json.ts";
import { MAX_CONTENT_BYTES, overLimit } from "../limits.ts";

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
const NAME_SUFFIX = "\u2063";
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
  const needs = new Set<string>();
  const environment = new Environment();
  try {
    environment.debug = true;
    environment.trimBlocks = true;
    environment.lstripBlocks = true;
    environment.undefinedBehavior = "semi_strct";
    environment.fuel = FUEL;
    environment.enablePyCompat();
    const need = (file: unknown): unknown => {
      if (typeof file !== "string") return Array.isArray(file) ? file.map(need) : file;
      if (!known.has(file)) needs.add(file);
      return file + NAME_SUFFIX;
    };
    environment.addGlobal(NEED, need);

    const main = name + NAME_SUFFIX + NAME_SUFFIX;
    try {
      environment.addTemplate(main, withNeeds(source));
      for (const [file, found] of known)
        if ("text" in found) environment.addTemplate(file + NAME_SUFFIX, withNeeds(found.text));
    } catch (error) {
      return { error: `Failed to parse template: ${explain(error)}` };
    }

    try {
      const text = environment.renderTemplate(main, vars);
      if (needs.size > 0) return { needs: [...needs] };
      return Buffer.byteLength(text) > MAX_CONTENT_BYTES
        ? { error: overLimit("Failed to render template: the result") }
        : { text };
    } catch (error) {
      const reason = explain(error);
      if (needs.size > 0) return { needs: [...needs] };
      const unread = files.flatMap(([file, found]) =>
        "problem" in found && reason.includes(JSON.stringify(file)) ? [found.problem] : [],
      );
      return {
        error: unread[0] && reason.includes("template not found") ? unread[0] : `Failed to render template: ${reason}`,
      };
    }
  } finally {
    environment.free();
  }
}

/** MiniJinja's report is a headline, then source lines with a marker under the fault, then the variables' values. */
function explain(error: unknown): string {
  // A trap leaves the engine corrupt, so it must end the process.
  if (!(error instanceof Error) || error.name === "RuntimeError" || error.name === "RangeError") throw error;
  const report = error.message.replaceAll(NAME_SUFFIX, "");
  const innermost = report.split("\ncaused by: ").findLast((part) => /^.*\(in .*:\d+\)$/m.test(part)) ?? report;
  const [headline = ""] = innermost.split("\n", 1);
  const [, problem = headline, file, line] = /^(.*) \(in (.*):(\d+)\)$/.exec(headline) ?? [];
  const [, code = "", indent = "", marker = ""] = /^ *\d+ > (.*)(?:\n +i ( *)(\^+))?/m.exec(innermost) ?? [];
  // The marker can start in the middle of `user.name`.
  const start =
    indent.length - (/[\w.[\]]*$/.exec(code.slice(Math.max(0, indent.length - 80), indent.length))?.[0].length ?? 0);
  const excerpt = (marker ? code.slice(start, indent.length + marker.length) : code).trim().slice(0, 120);
  const quoted = excerpt && !excerpt.includes(NEED) ? ` in \`${excerpt}\`` : "";
  return `${problem}${quoted}${line ? ` (${file}, line ${line})` : ""}`;
}
