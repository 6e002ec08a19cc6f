// Builds dist/node/: the built-in modules that agents import, one CommonJS file each. The compiler bundles them into
// an agent on demand, so the libraries behind them need not be installed beside Chidori.
import { readFileSync } from "node:fs";
import { build, type Plugin } from "esbuild";
import { BUILTINS, builtinNamed, UNSUPPORTED_BUILTINS } from "../src/guest/node/support/names.ts";

const SOURCE_DIR = "src/guest/node";

/** The modules that need no code of our own. Any other is the default export of its file in `SOURCE_DIR`. */
const BORROWED: Record<string, string> = {
  assert: 'require("assert/build/assert.js")',
  "assert/strict": 'require("node:assert").strict',
  console: "console",
  constants: 'require("unenv/node/constants").default',
  diagnostics_channel: 'require("unenv/node/diagnostics_channel").default',
  domain: 'require("domain-browser")',
  "fs/promises": 'require("node:fs").promises',
  "path/posix": 'require("node:path")',
  "path/win32": 'require("node:path").win32',
  process: "process",
  punycode: 'require("unenv/node/punycode").default',
  querystring: 'require("unenv/node/querystring").default',
  stream: 'require("readable-stream")',
  "stream/promises": 'require("node:stream").promises',
  "stream/web": 'require("web-streams-polyfill")',
  string_decoder: 'require("string_decoder/lib/string_decoder.js")',
  sys: 'require("node:util")',
  "timers/promises": 'require("node:timers").promises',
  url: 'require("unenv/node/url").default',
  "util/types": 'require("node:util").types',
  zlib: 'require("browserify-zlib")',
};

function exportsOf(name: string): string {
  if (UNSUPPORTED_BUILTINS.includes(name)) return `require("./support/unsupported.ts").unsupportedModule("${name}")`;
  const file = `${name.replace("/", "-")}.ts`;
  return BORROWED[name] ?? `require("./${file}").default`;
}

function adaptedInspect(path: string): string {
  // It assigns a read-only property to itself, which throws in strict code, as all of an agent is.
  const source = readFileSync(path, "utf8").replace(/(\w+\.StringPrototypeReplaceAll)=\1\|\|/, "$1||=");
  return `const Reflect = require("./support/plain-reflect.ts").plainReflect;\n${source}`;
}

const builtins: Plugin = {
  name: "builtins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^./]/ }, ({ path, kind }) => {
      if (kind === "entry-point") return { namespace: "builtin", path };
      // Libraries write `process/` to get the npm package of that name.
      const name = builtinNamed(path.replace(/\/$/, ""));
      return name ? { path: `node:${name}`, external: true } : undefined;
    });
    onLoad({ filter: /^/, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = ${exportsOf(path)};`,
      resolveDir: SOURCE_DIR,
    }));
    onLoad({ filter: /node-inspect-extracted.dist.inspect\.js$/ }, ({ path }) => ({
      contents: adaptedInspect(path),
      resolveDir: SOURCE_DIR,
    }));
  },
};

export async function buildBuiltins(outdir: string): Promise<void> {
  await build({
    entryPoints: BUILTINS.map((name) => ({ in: name, out: name })),
    outdir: `${outdir}/node`,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "browser",
    format: "cjs",
    target: "es2024",
    // Minified output holds no paths, so it is the same from every checkout.
    minify: true,
    keepNames: true,
    lineLimit: 200,
    logLevel: "warning",
    plugins: [builtins],
  });
}
