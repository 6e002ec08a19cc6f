// One module and its imports, through esbuild.
import { basename, posix, resolve } from "node:path";
import type { BuildFailure, BuildOptions, Message, Metafile, Plugin } from "esbuild";
import { ChidoriError } from "../errors.ts";
import type { Program } from "../protocol/program.ts";
import { patchesBuiltins } from "./builtin-patches.ts";
import type { CheckedBundle } from "./entry-point.ts";
import { EXPORTS_NAME, functionBody } from "./function-body.ts";
import type { Inputs } from "./inputs.ts";
import { isCodeFile, isInSight, projectBounds } from "./project-bounds.ts";
import { inPackage, inState, isSupplied, portablePath, projectPath } from "./project-paths.ts";
import { EXTENSIONS, guestImports, noteAlternatives, packageNameOf } from "./resolution.ts";
import { sloppyPackages } from "./sloppy.ts";
import { withShakeableZod } from "./zod-import.ts";

export interface BuiltModule {
  /** Relative to the project root. */
  path: string;
  bundle: CheckedBundle;
  exports: string[];
  /** The text of the project's own files among its imports, sorted by path. */
  sources: [path: string, text: string][];
  /** The part of the bundle that came from those files. */
  ownCode: string;
}

const WRAPPER = "chidori:entry";
const OUTPUT = "bundle.js";

/** The forms that esbuild does not report: the global by its long name, and CommonJS exports. */
const UNSEEN_ENTRY_POINT = /\b(?:globalThis\.run|exports\.agent|exports = \{[^;]*\bagent)\b/;

const OPTIONS = {
  bundle: true,
  write: false,
  metafile: true,
  outfile: OUTPUT,
  logLevel: "silent",
  format: "esm",
  platform: "neutral",
  target: "es2024",
  supported: { "dynamic-import": false },
  charset: "utf8",
  legalComments: "none",
  // Bundling renames classes and functions, and programs read `constructor.name`.
  keepNames: true,
  sourcemap: "external",
  sourcesContent: false,
  // Given here, it stops esbuild from looking for a tsconfig.json.
  tsconfigRaw: {},
  conditions: ["chidori", "module"],
  mainFields: ["module", "main"],
  resolveExtensions: EXTENSIONS,
  loader: { ".css": "empty" },
  banner: { js: 'var __chidoriMeta = { url: "file:///agent.js", dirname: "/", filename: "/agent.js" };' },
  define: {
    global: "globalThis",
    __dirname: '"/"',
    __filename: '"/agent.js"',
    "import.meta": "__chidoriMeta",
    // The same function as the global, spelled so that its use can be seen in the bundle.
    run: "__chidori.agent.run",
  },
} satisfies BuildOptions;

/** Call it inside `withEsbuild`. `specifier` is resolved from `root`, a real path. */
export async function bundleModule(
  specifier: string,
  { root, cwd }: Pick<Program, "root" | "cwd">,
  inputs: Inputs,
): Promise<BuiltModule> {
  const bounds = projectBounds(root, cwd);
  const { build } = await import("esbuild");
  const sources = new Map<string, string>();
  const entry = JSON.stringify(specifier);
  const sloppyFiles = new Set<string>();
  const bundle = (awaitsByThen: boolean) =>
    build({
      ...OPTIONS,
      supported: { ...OPTIONS.supported, "async-await": !awaitsByThen },
      define: { ...OPTIONS.define, __chidoriAwaitsByThen: String(awaitsByThen) },
      absWorkingDir: root,
      entryPoints: [WRAPPER],
      plugins: [
        wrapper(`import * as entry from ${entry}; export * from ${entry}; ${EXPORTS_NAME} = entry;`, root),
        guestImports(inputs),
        ownSources(root, bounds, inputs, sources),
        sloppyPackages(sloppyFiles),
      ],
    });
  const plain = await bundle(false).catch((failure: Partial<BuildFailure>) => {
    if (!failure.errors?.[0]) throw failure;
    throw compileError(failure.errors[0], root, bounds, inputs);
  });
  // See src/guest/node/async_hooks.ts. A top-level await cannot be rewritten.
  const rewritten = "node:async_hooks" in plain.metafile.inputs ? await bundle(true).catch(() => undefined) : undefined;
  const { outputFiles, metafile } = rewritten ?? plain;
  noteImports(metafile, root, inputs);

  const textOf = (suffix: string) => outputFiles.find(({ path }) => path.endsWith(suffix))?.text ?? "";
  const module = rewritten ? withNativeSamples(textOf(".js")) : textOf(".js");
  const { code, ownCode, packageCode } = functionBody(module, new Set(Object.keys(metafile.inputs)));
  const map: { sources: string[] } = JSON.parse(textOf(".map"));
  map.sources = map.sources.map((source) => portablePath(decodeURIComponent(source)));
  const exports = metafile.outputs[OUTPUT]?.exports ?? [];
  const hasEntryPoint =
    exports.includes("agent") || code.includes("__chidori.agent.run") || UNSEEN_ENTRY_POINT.test(ownCode);
  return {
    path: portablePath(posix.normalize(specifier)),
    bundle: {
      code,
      map: JSON.stringify(map),
      patchesBuiltins: !!rewritten || sloppyFiles.size > 0 || [ownCode, packageCode].some(patchesBuiltins),
      hasEntryPoint,
    },
    exports,
    sources: [...sources].sort(([a], [b]) => (a < b ? -1 : 1)),
    ownCode,
  };
}

const REWRITTEN_SAMPLE = /function\(\) \{\s*return __async(Generator)?\(\w+, null, function\* \(\) \{\s*\}\);\s*\}/g;

/** Packages reach hidden prototypes through an empty async function, so those are put back, on the same lines. */
const withNativeSamples = (code: string): string =>
  code.replace(
    REWRITTEN_SAMPLE,
    (sample, generator) => `async function${generator ? "*" : ""} () {${sample.replace(/[^\n]/g, "")}}`,
  );

/** The entry that esbuild sees: it hands over the real entry's namespace, and makes esbuild list its exports. */
const wrapper = (contents: string, resolveDir: string): Plugin => ({
  name: "wrapper",
  setup(build) {
    build.onResolve({ filter: /^chidori:entry$/ }, () => ({ namespace: "chidori", path: "entry" }));
    build.onLoad({ filter: /^entry$/, namespace: "chidori" }, () => ({ contents, resolveDir }));
  },
});

/** Reads the project's own files itself, so that the text that is pinned is the text that was compiled. */
const ownSources = (root: string, bounds: string[], inputs: Inputs, sources: Map<string, string>): Plugin => ({
  name: "own-sources",
  setup(build) {
    build.onLoad({ filter: /^/, namespace: "file" }, ({ path: file, with: { type } }) => {
      const path = projectPath(root, file);
      if (inState(path)) return { errors: [{ text: `Cannot import ${path}: .chidori/ holds keys and other runs` }] };
      const isData = type !== undefined || !isCodeFile(file);
      // A linked package, which is in no node_modules, may read its own version.
      if (isData && !isInSight(bounds, file) && basename(file) !== "package.json") {
        const text = `Cannot import ${path}: a data file must be inside the project or a package, and not hidden`;
        return { errors: [{ text }] };
      }
      if (inPackage(path)) return undefined;
      const contents = inputs.read(file);
      sources.set(path, contents);
      return { contents: isCodeFile(path) ? withShakeableZod(contents) : contents, loader: "default" };
    });
  },
});

/** Of a package, only the manifest and the files that reached the bundle are noted: lodash-es alone has 640. */
function noteImports(metafile: Metafile, root: string, inputs: Inputs): void {
  for (const [path, { imports }] of Object.entries(metafile.inputs)) {
    if (isSupplied(path)) continue;
    const file = resolve(root, path);
    if (metafile.outputs[OUTPUT]?.inputs[path]?.bytesInOutput) inputs.note(file);
    for (const { original } of imports) {
      if (original && !(inPackage(path) && original.startsWith("."))) noteAlternatives(original, file, inputs);
    }
  }
}

function compileError({ text, location }: Message, root: string, bounds: string[], inputs: Inputs): ChidoriError {
  const inSource = location && !location.file.startsWith("chidori:");
  const where = inSource ? `${portablePath(location.file)}:${location.line}:${location.column + 1}: ` : "";
  const missing = /^Could not resolve "(.*)"$/.exec(text)?.[1];
  if (inSource) {
    inputs.note(resolve(root, location.file));
    if (missing) noteAlternatives(missing, resolve(root, location.file), inputs);
  }
  if (inSource && !isSupplied(location.file) && !isInSight(bounds, resolve(root, location.file))) {
    // The message would quote the file.
    return new ChidoriError("COMPILE_FAILED", `${where}This file does not compile.`, "`chidori check` on it says why.");
  }
  const cause = text.startsWith('No loader is configured for ".node"') ? "Native addons do not load in an agent" : text;
  return new ChidoriError("COMPILE_FAILED", `${where}${cause.replace(/\.?$/, ".")}`, missing && remedyFor(missing));
}

function remedyFor(specifier: string): string {
  if (/^[./#]/.test(specifier)) return "Check the path.";
  if (specifier.startsWith("node:")) return "Agents do not have that built-in module.";
  return `If the package is not installed, run \`chidori add ${packageNameOf(specifier)}\`.`;
}
