// Turns the ES module that esbuild prints into `Bundle.code`. Every line stays where it was, so the source map holds.
import { inPackage, portablePath } from "./project-paths.ts";

/** The free name to which the module assigns the entry's namespace. */
export const EXPORTS_NAME = "__chidoriExports";

const EXPORT_LIST = /^export \{\n(?: {2}.*\n)*\};\n$(?![\s\S])/m;
const SECTION = /^\/\/ (.+)$/;
const LAZY_MODULE = /^( {2}(?:async )?")(.+)("\(.*\) \{)$/;
const COMMONJS_IMPORT = /(= __toESM\(require_[\w$]+\(\))\);$/;

/** `paths` names the bundled files as esbuild does. It heads each file's section with that name. */
export function functionBody(module: string, paths: ReadonlySet<string>): { code: string; ownCode: string } {
  const ownLines: string[] = [];
  let own = false;
  const lines = module
    .replace(EXPORT_LIST, "")
    .split("\n")
    .map((line) => {
      const section = SECTION.exec(line)?.[1];
      if (section && paths.has(section)) {
        own = !inPackage(section) && !/^(?:node|chidori):/.test(section);
        return `// ${portablePath(section)}`;
      }
      const [, head, path, tail] = LAZY_MODULE.exec(line) ?? [];
      if (path && paths.has(path)) return head + portablePath(path) + tail;
      if (!own) return line;
      ownLines.push(line);
      // Node's rule, that the default import is `module.exports`. esbuild follows it only under `"type": "module"`.
      return line.replace(COMMONJS_IMPORT, "$1, 1);");
    });
  return { code: `${lines.join("\n")}var ${EXPORTS_NAME};\nreturn ${EXPORTS_NAME};\n`, ownCode: ownLines.join("\n") };
}
