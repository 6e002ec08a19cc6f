// Builds what runs in Node. A cold command's time goes into finding and compiling files, so each program is one
// CommonJS file whose parts are evaluated on demand, and each large library that it may need is one more.
import { type BuildOptions, build, type Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };

const PROGRAMS = {
  chidori: "cli/chidori.ts",
  chidorid: "cli/chidorid.ts",
  executor: "src/sandbox/executor/main.ts",
  "template-renderer": "src/effects/template/renderer-main.ts",
};

/** Small, and needed by most commands. */
const INLINED = ["commander", "xstate", "@bufbuild/protobuf"];

/** Made of many files, and needed before a daemon listens or a first call goes out. */
const FLATTENED = ["@grpc/grpc-js", "pino", "undici", "openai", "@anthropic-ai/sdk", "yaml", "zod", "nats"];

const fileOf = (library: string): string => `libraries/${library.replace(/^@/, "").replace("/", "-")}`;

const flattened: Plugin = {
  name: "flattened",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path }) =>
      FLATTENED.includes(path) ? { path: `./${fileOf(path)}.cjs`, external: true } : undefined,
    );
  },
};

export async function buildHost(outdir: string): Promise<void> {
  const shared: BuildOptions = {
    outdir,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    format: "cjs",
    target: "es2024",
    logLevel: "warning",
    minifyWhitespace: true,
    lineLimit: 200,
    // `import()` would start Node's ESM loader.
    supported: { "dynamic-import": false },
  };
  await Promise.all([
    build({
      ...shared,
      entryPoints: PROGRAMS,
      external: Object.keys(manifest.dependencies).filter((name) => !INLINED.includes(name)),
      define: { "import.meta.dirname": "__dirname", "import.meta.filename": "__filename" },
      plugins: [flattened],
    }),
    build({ ...shared, entryPoints: Object.fromEntries(FLATTENED.map((library) => [fileOf(library), library])) }),
  ]);
}
