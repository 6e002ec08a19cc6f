// Builds dist/: the two commands, their child processes, what runs inside an isolate, and the authoring types.
import { existsSync, rmSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { buildBuiltins } from "./build-builtins.ts";
import { buildDashboard } from "./build-dashboard.ts";
import { buildGuest } from "./build-guest.ts";
import { buildTypes } from "./build-types.ts";
import { generate } from "./generate.ts";

/** On the path of a cold command, where reading one file beats resolving hundreds. */
const INLINED = new Set(["commander", "xstate", "@grpc/grpc-js", "@bufbuild/protobuf"]);

const shared: BuildOptions = { bundle: true, target: "es2024", outdir: "dist", logLevel: "warning" };
const present = (entries: Record<string, string>) =>
  Object.fromEntries(Object.entries(entries).filter(([, file]) => existsSync(file)));

generate();
rmSync("dist", { recursive: true, force: true });
buildTypes("dist");
await Promise.all([
  buildBuiltins("dist"),
  buildDashboard("dist"),
  build({
    ...shared,
    entryPoints: present({
      chidori: "cli/chidori.ts",
      chidorid: "cli/chidorid.ts",
      executor: "src/sandbox/executor/main.ts",
      "template-renderer": "src/effects/template/renderer-main.ts",
    }),
    platform: "node",
    format: "esm",
    splitting: true,
    external: Object.keys(manifest.dependencies).filter((name) => !INLINED.has(name)),
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  }),
  buildGuest(),
]);
