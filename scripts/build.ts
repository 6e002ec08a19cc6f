// Builds dist/: the two commands, their child processes, what runs inside an isolate, and the authoring types.
import { rmSync } from "node:fs";
import { build } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { buildBuiltins } from "./build-builtins.ts";
import { buildDashboard } from "./build-dashboard.ts";
import { buildGuest } from "./build-guest.ts";
import { buildTypes } from "./build-types.ts";
import { generate } from "./generate.ts";

/** On the path of a cold command, where reading one file beats resolving hundreds. */
const INLINED = new Set(["commander", "xstate", "@grpc/grpc-js", "@bufbuild/protobuf", "@anthropic-ai/sdk", "openai"]);

generate();
rmSync("dist", { recursive: true, force: true });
buildTypes("dist");
await Promise.all([
  buildBuiltins("dist"),
  buildDashboard("dist"),
  build({
    entryPoints: {
      chidori: "cli/chidori.ts",
      chidorid: "cli/chidorid.ts",
      executor: "src/sandbox/executor/main.ts",
      "template-renderer": "src/effects/template/renderer-main.ts",
    },
    outdir: "dist",
    bundle: true,
    target: "es2024",
    logLevel: "warning",
    platform: "node",
    format: "esm",
    splitting: true,
    external: Object.keys(manifest.dependencies).filter((name) => !INLINED.has(name)),
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  }),
  buildGuest(),
]);
