import { createCompiler } from "../../src/compiler/pinning.ts";

const AsyncFunction = (async () => {}).constructor as FunctionConstructor;

export const pin = (p, file = "agent.ts") => createCompiler().pin(file, p.dir);

export const bundleOf = ({ program, objects }, ref = program.entry) => JSON.parse(objects[program.modules[ref].bundle]);

/** Evaluates the entry's bundle in this process, and gives its exports. */
export const exportsOf = (pinned, agent = {}) =>
  new AsyncFunction("__chidori", `"use strict";${bundleOf(pinned).code}`)({ agent });

/** The files of an installed package. */
export const installed = (name, manifest, files) => ({
  [`node_modules/${name}/package.json`]: JSON.stringify({ name, version: "1.0.0", ...manifest }),
  ...Object.fromEntries(Object.entries(files).map(([path, text]) => [`node_modules/${name}/${path}`, text])),
});
