// Turns the ES module that esbuild prints into `Bundle.code`. Every line stays where it was, so the source map holds.
import { inPackage, isSupplied, portablePath } from "./project-paths.ts";

/** The free name to which the module assigns the entry's namespace. */
export const EXPORTS_NAME = "__chidoriExports";

const EXPORT_LIST = /^export \{\n(?: {2}.*\n)*\};\n$(?![\s\S])/m;
const SECTION = /^\/\/ (.+)$/;
const LAZY_MODULE = /^( {2}(?:async )?")(.+)("\(.*\) \{)$/;
/** `keepNames` restores every function's name, at a cost to each run, even where bundling did not change it. */
const SAME_NAME = /^ *__name\(([\w$]+), "\1"\);$/;
const COMMONJS_IMPORT = /(= __toESM\(require_[\w$]+\(\))\);$/;

export interface FunctionBody {
  code: string;
  /** The parts of it that came from the project's own files, and from packages. */
  ownCode: string;
  packageCode: string;
}

/** `paths` names the bundled files as esbuild does. It heads each file's section with that name. */
export function functionBody(module: string, paths: ReadonlySet<string>): FunctionBody {
  const ownLines: string[] = [];
  const packageLines: string[] = [];
  let origin: string[] | undefined;
  const lines = module
    .replace(EXPORT_LIST, "")
    .split("\n")
    .map((line) => {
      const section = SECTION.exec(line)?.[1];
      if (section && paths.has(section)) {
        origin = isSupplied(section) ? undefined : inPackage(section) ? packageLines : ownLines;
        return `// ${portablePath(section)}`;
      }
      const [, head, path, tail] = LAZY_MODULE.exec(line) ?? [];
      if (path && paths.has(path)) return head + portablePath(path) + tail;
      if (origin !== ownLines && SAME_NAME.test(line)) return "";
      origin?.push(line);
      if (origin !== ownLines) return line;
      // Node's rule, that the default import is `module.exports`. esbuild follows it only under `"type": "module"`.
      return line.replace(COMMONJS_IMPORT, "$1, 1);");
    });
  return {
    code: `${lines.join("\n")}var ${EXPORTS_NAME};\nreturn ${EXPORTS_NAME};\n`,
    ownCode: ownLines.join("\n"),
    packageCode: packageLines.join("\n"),
  };
}
