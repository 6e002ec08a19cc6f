// Finds the paths that code names literally. The code is as esbuild prints it: no comments, and regular spacing.
// A false match only pins a file that is never used, and a miss is pinned when the program first uses it.
import type { ModuleRef } from "../protocol/program.ts";

const STRING = /(?:"([^"\\\n]+)"|'([^'\\\n]+)'|`([^`\\$\n]+)`)/.source;
const after = (prefix: RegExp) => new RegExp(`${prefix.source}\\s*${STRING}`, "g");

const CHILD = after(/\b(?:callAgent|spawn)\d*\(/);
const COMPENSATION = after(/\bregister\d*\([^,;]{1,200},/);
const SOURCE = after(/\bsource"?:/);
const TEMPLATE = after(/\btemplate\d*\(/);
const MODULE_FILE = /\.(?:[cm]?[jt]s|[jt]sx)$/;

const matches = (code: string, pattern: RegExp) =>
  [...code.matchAll(pattern)].map((match) => match[1] ?? match[2] ?? match[3] ?? "");

export function namedModules(code: string): ModuleRef[] {
  const modules = (pattern: RegExp) => matches(code, pattern).filter((path) => MODULE_FILE.test(path));
  const supervised = /\bsupervise\d*\(/.test(code) ? modules(SOURCE) : [];
  const variants = /\bbranch\d*\(/.test(code) ? modules(SOURCE) : [];
  return [
    ...[...modules(CHILD), ...modules(COMPENSATION), ...supervised].map((path) => `root:${path}` as const),
    ...variants.map((path) => `cwd:${path}` as const),
  ];
}

export function namedTemplates(code: string): string[] {
  const anyExtension = matches(code, SOURCE).includes("file");
  return matches(code, TEMPLATE).filter((source) => anyExtension || /\.(?:jinja|j2)$/.test(source));
}

/** The files that a template includes, extends or imports. */
export function includedTemplates(template: string): string[] {
  const tags = template.matchAll(/\{%[-+]?\s*(?:include|extends|import|from)\b([^%]*)%\}/g);
  return [...tags].flatMap(([, body = ""]) => matches(body, new RegExp(STRING, "g")));
}
