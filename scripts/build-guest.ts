// Builds dist/guest/: the prelude, and a file for each group of lazy globals. Each is one expression, of the type
// `BuiltFile` in src/guest/realm/lazy.ts.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { build } from "esbuild";

const LAZY_DIR = "src/guest/lazy";
const EXPORT_LIST = /^export \{([^}]*)\};\n/m;
/** esbuild indents all but top-level statements, and gives each variable a statement of its own. */
const DECLARATION = /^(?:var|class|(?:async )?function\*?) ([\w$]+)/gm;

async function buildFile(source: string, output: string, define: Record<string, string> = {}): Promise<string[]> {
  const { outputFiles } = await build({
    entryPoints: [source],
    bundle: true,
    write: false,
    format: "esm",
    platform: "neutral",
    mainFields: ["module", "main"],
    target: "es2024",
    legalComments: "eof",
    logLevel: "warning",
    define,
  });
  const module = outputFiles[0]?.text ?? "";
  const exported = Array.from(EXPORT_LIST.exec(module)?.[1]?.matchAll(/([\w$]+)(?: as ([\w$]+))?/g) ?? [], (match) => ({
    local: match[1],
    name: match[2] ?? match[0],
  }));
  const declared = Array.from(module.matchAll(DECLARATION), ([, name]) => name);
  const exports = exported.map(({ local, name }) => `${name}: ${local}`);
  const result = `return { exports: { ${exports.join(", ")} }, declared: [${declared.join(", ")}] };`;
  mkdirSync(dirname(output), { recursive: true });
  writeFileSync(output, `(() => {"use strict";\n${module.replace(EXPORT_LIST, "")}\n${result}\n})()\n`);
  return exported.map(({ name }) => name);
}

export async function buildGuest(): Promise<void> {
  const files = readdirSync(LAZY_DIR).filter((file) => file.endsWith(".ts"));
  const lazy = await Promise.all(
    files.map(async (file) => {
      const name = basename(file, ".ts");
      return [name, await buildFile(`${LAZY_DIR}/${file}`, `dist/guest/lazy/${name}.js`)];
    }),
  );
  await buildFile("src/guest/prelude.ts", "dist/guest/prelude.js", {
    LAZY_FILES: JSON.stringify(Object.fromEntries(lazy)),
  });
}
