import { globSync } from "node:fs";
import { join } from "node:path";
import { ChidoriError } from "../errors.ts";
import { UNSUPPORTED_BUILTINS } from "../guest/node/support/names.ts";
import { bundleModule } from "./bundler.ts";
import { withEsbuild } from "./esbuild-service.ts";
import { Inputs } from "./inputs.ts";

/** Why the package installed in `dir` may not work in an agent, if there is a reason to think so. */
export async function sandboxObstacle(name: string, dir: string): Promise<string | undefined> {
  const cwd = join(dir, "node_modules", name);
  if (globSync(["binding.gyp", "**/*.node"], { cwd }).length > 0) return "it has a native addon.";
  try {
    const { bundle } = await withEsbuild(() => bundleModule(name, { root: dir, cwd: dir }, new Inputs()));
    const { sources }: { sources: string[] } = JSON.parse(bundle.map);
    const unsupported = UNSUPPORTED_BUILTINS.map((each) => `node:${each}`).filter((each) => sources.includes(each));
    return unsupported.length > 0 ? `it imports ${unsupported.join(", ")}, which agents cannot call.` : undefined;
  } catch (error) {
    if (!(error instanceof ChidoriError)) throw error;
    // It has no main module to judge: it holds only types, commands or subpaths.
    return error.message.startsWith(`Could not resolve "${name}"`) ? undefined : error.message;
  }
}
