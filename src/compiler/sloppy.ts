// A bundle is strict code, and some old CommonJS packages are not. Such a file is compiled at run time instead, and
// as it writes to the global object, its bundle gets built-ins of its own.
import { readFileSync } from "node:fs";
import type { Plugin } from "esbuild";

const STRICT = /^(?:\s|\/\/.*\n|\/\*(?:[^*]|\*(?!\/))*\*\/|#!.*\n)*["']use strict["']/;
const MODULE_SYNTAX =
  /(?:^|[;}])\s*(?:import\s*[\w{*"']|export\s*(?:[{*]|default|const|let|var|function|class|async))/m;
const LOOSE_IDIOMS = /\barguments\.callee\b|\breturn this;?\s*\}\s*\)?\s*\(\s*\)/;
const ASSIGNED = /(?<![\w$.])([A-Za-z_$][\w$]*)\s*=(?![=>])|\bfor\s*\(\s*([A-Za-z_$][\w$]*)\s+(?:in|of)\b/g;
const ASSIGNED_FREE = /\b__free\.[\w$]+ (?:= |in |of )/;
const REQUIRED = /\brequire\(\s*(["'])[^"'\n\\]+\1\s*\)/g;
const PROVIDED = new Set(["exports", "module", "require", "this"]);

async function needsSloppyMode(source: string): Promise<boolean> {
  if (STRICT.test(source) || MODULE_SYNTAX.test(source)) return false;
  const { transform } = await import("esbuild");
  const names = [...source.matchAll(ASSIGNED)].map(([, assigned, looped]) => assigned ?? looped ?? "");
  // `define` replaces only names that are not declared, so it finds the assignments that make a global.
  const define = Object.fromEntries(
    names.filter((name) => !PROVIDED.has(name)).map((name) => [name, `__free.${name}`]),
  );
  const compile = (options: object) =>
    transform(source, { logLevel: "silent", legalComments: "none", ...options }).catch(() => undefined);
  const strict = (await compile({ format: "esm", define })) ?? (await compile({ format: "esm" }));
  if (!strict) return (await compile({})) !== undefined;
  return ASSIGNED_FREE.test(strict.code) || LOOSE_IDIOMS.test(strict.code);
}

/** Its `require` calls stay where the bundler sees them. As in any `try`, one that leads nowhere fails when made. */
function evaluatedLater(source: string): string {
  const calls = new Set(source.match(REQUIRED));
  const cases = [...calls].map((call) => `if (id === ${call.slice("require(".length, -1)}) return ${call};`);
  const parameters = "exports, require, module, global, __dirname, __filename";
  const text = JSON.stringify(`(function (${parameters}) {${source.replace(/^#!/, "//")}\n})`);
  return `(0, eval)(${text}).call(exports, exports, (id) => {
    try { ${cases.join("\n")} } catch (error) { throw error; }
    throw new Error("Dynamic require of " + JSON.stringify(id) + " is not supported");
  }, module, globalThis, __dirname, __filename);`;
}

/** `found` is given the paths of the files that needed it. */
export const sloppyPackages = (found: Set<string>): Plugin => ({
  name: "sloppy-packages",
  setup(build) {
    build.onLoad({ filter: /node_modules[\\/].*\.c?js$/, namespace: "file" }, async ({ path }) => {
      const source = readFileSync(path, "utf8");
      if (!(await needsSloppyMode(source))) return undefined;
      found.add(path);
      return { contents: evaluatedLater(source), loader: "js" };
    });
  },
});
