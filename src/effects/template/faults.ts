// MiniJinja's error reports, turned into one line that names the variable and where it is.

const DEEPEST_TRACED_INCLUDE = 10;
const LONGEST_EXCERPT = 120;

export interface Fault {
  problem: string;
  /** The other template that `problem` is about. */
  names: string | undefined;
  excerpt: string;
  file: string;
  line: number;
}

/** A report is a headline, source lines with a marker under the fault, and variables' values, which are left out. */
export function faultOf(report: string, internalName: string): Fault {
  const [headline = ""] = report.split("\n", 1);
  const [, problem = headline, file = "", line = "0"] = /^(.*) \(in (.*):(\d+)\)$/.exec(headline) ?? [];
  const [, code = "", indent = "", marker = ""] = /^ *\d+ > (.*)(?:\n +i ( *)(\^+))?/m.exec(report) ?? [];
  // The marker can start in the middle of `user.name`.
  const lead = /[\w.[\]]*$/.exec(code.slice(0, indent.length).slice(-LONGEST_EXCERPT))?.[0] ?? "";
  const marked = marker ? lead + code.slice(indent.length, indent.length + marker.length) : code;
  const excerpt = marked.includes(internalName) ? "" : marked.trim().slice(0, LONGEST_EXCERPT);
  return { problem, names: /"([^"]*)"/.exec(problem)?.[1], excerpt, file, line: Number(line) };
}

export function describe({ problem, excerpt, file, line }: Fault): string {
  const stage = problem.startsWith("syntax error") ? "parse" : "render";
  return `Failed to ${stage} template: ${problem}${excerpt && ` in \`${excerpt}\``}${file && ` (${file}, line ${line})`}`;
}

/**
 * Of a failure in an included file, the binding tells only the file's name. So the file is pasted in place of the tag
 * and rendered again, with the same variables in scope, and the line that fails is traced back to where it came from.
 */
export function traceIntoIncludes(
  first: Fault,
  main: { name: string; source: string; texts: Map<string, string> },
  render: (source: string) => string | Fault,
): Fault {
  const linesOf = (file: string, text: string) => text.split("\n").map((code, at) => ({ code, file, line: at + 1 }));
  let lines = linesOf(main.name, main.source);
  let fault = first;
  let traced = first;
  for (let depth = 0; depth < DEEPEST_TRACED_INCLUDE && fault.file === main.name; depth++) {
    const { names: file = "", problem } = fault;
    const text = main.texts.get(file);
    const site = lines[fault.line - 1];
    if (!problem.startsWith("could not render include") || text === undefined || !site) break;
    const tags = [...site.code.matchAll(/\{%[-+]?\s*include\b.*?%\}/g)];
    const tag = tags.length === 1 ? tags[0] : tags.find(([written]) => written.includes(file));
    if (!tag) break;
    const before = { ...site, code: site.code.slice(0, tag.index) };
    const after = { ...site, code: site.code.slice(tag.index + tag[0].length) };
    lines = [...lines.slice(0, fault.line - 1), before, ...linesOf(file, text), after, ...lines.slice(fault.line)];

    const next = render(lines.map(({ code }) => code).join("\n"));
    if (typeof next === "string" || next.problem.startsWith("syntax error")) break;
    fault = next;
    const origin = (fault.file === main.name && lines[fault.line - 1]) || fault;
    traced = { ...fault, file: origin.file, line: origin.line };
  }
  return traced;
}
