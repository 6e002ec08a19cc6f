// Builds dist/: the two commands, their child processes, what runs inside an isolate, and the authoring types.
import { rmSync } from "node:fs";
import { buildBuiltins } from "./build-builtins.ts";
import { buildDashboard } from "./build-dashboard.ts";
import { buildGuest } from "./build-guest.ts";
import { buildHost } from "./build-host.ts";
import { buildTypes } from "./build-types.ts";
import { generate } from "./generate.ts";

generate();
rmSync("dist", { recursive: true, force: true });
buildTypes("dist");
await Promise.all([buildBuiltins("dist"), buildDashboard("dist"), buildHost("dist"), buildGuest()]);
