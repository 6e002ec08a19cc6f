// Joins src/guest/types into the one ambient declaration file from which an editor learns `chidori:agent`.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { packagePath } from "../src/paths.ts";

const SOURCES = packagePath("src/guest/types");
const GLOBALS = ["chidori", "run", "defineTool"];

const moduleName = (file: string) => (file === "index.ts" ? "chidori:agent" : `chidori:agent/${basename(file, ".ts")}`);

/** The sources hold only types and import only each other, so each is already the body of a declaration. */
function ambientModule(file: string): string {
  const body = readFileSync(join(SOURCES, file), "utf8")
    .replace(/"\.\/([\w-]+\.ts)"/g, (_, other) => `"${moduleName(other)}"`)
    .replace(/^(export )?declare /gm, "$1")
    .replace(/^(?=.)/gm, "  ");
  return `declare module "${moduleName(file)}" {\n${body}}\n`;
}

export function buildTypes(outdir: string): void {
  const modules = readdirSync(SOURCES).sort().map(ambientModule);
  const globals = GLOBALS.map((name) => `declare const ${name}: typeof import("chidori:agent").${name};\n`).join("");
  mkdirSync(outdir, { recursive: true });
  writeFileSync(join(outdir, "agent-env.d.ts"), [...modules, globals].join("\n"));
}
