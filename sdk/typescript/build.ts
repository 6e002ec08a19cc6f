// Builds dist/ with the repository's tools. The authoring types are the runtime's own, from src/guest/types.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { buildTypes } from "../../scripts/build-types.ts";
import { packagePath } from "../../src/paths.ts";

const dist = join(import.meta.dirname, "dist");
rmSync(dist, { recursive: true, force: true });
buildTypes(dist);
execFileSync(packagePath("node_modules/.bin/tsc"), ["-p", import.meta.dirname], { stdio: "inherit" });
