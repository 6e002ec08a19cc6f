// Where an agent's imports lead, beyond what esbuild does by itself.
import { dirname, join, resolve } from "node:path";
import type { OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import { builtinNamed } from "../guest/node/support/names.ts";
import { packagePath } from "../paths.ts";
import { readJson } from "../text.ts";
import type { Inputs } from "./inputs.ts";

export const EXTENSIONS = [".ts", ".tsx", ".js", ".mjs", ".cjs", ".json"];
const AGENT_API = "chidori:agent";

/** Each export is dropped unless used, so a bundle's text shows whether it uses `run`. */
const AGENT_API_SOURCE = ["chidori", "run", "defineTool"]
  .map((name) => `export const ${name} = /* @__PURE__ */ (() => __chidori.agent.${name})();`)
  .join("\n");

/** CommonJS that requires nothing but other built-in modules, made by scripts/build-builtins.ts. */
const builtinFile = (name: string) => packagePath("dist", "node", `${name}.cjs`);

const refuse = (text: string): OnResolveResult => ({ errors: [{ text }] });

export const packageNameOf = (specifier: string): string =>
  specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");

export function guestImports(inputs: Inputs): Plugin {
  return {
    name: "guest-imports",
    setup(build) {
      build.onResolve({ filter: /^[^./]/ }, (args) => {
        const { path } = args;
        if (path === AGENT_API) return { namespace: "chidori", path: "agent" };
        if (path === "chidori" || path === "@1kbirds/chidori" || path.startsWith("chidori:")) {
          return refuse(`Cannot import "${path}" in an agent. Import the API from "${AGENT_API}".`);
        }
        if (/^(?:https?:)?\/\//.test(path)) return refuse(`Cannot import the URL "${path}". Install it as a package.`);
        const builtin = builtinNamed(path);
        if (builtin) return { namespace: "node", path: builtin };
        return args.kind === "require-call" ? requiredMain(args, build, inputs) : undefined;
      });
      build.onLoad({ filter: /^/, namespace: "chidori" }, () => ({ contents: AGENT_API_SOURCE }));
      build.onLoad({ filter: /^/, namespace: "node" }, ({ path }) => ({ contents: inputs.read(builtinFile(path)) }));
    },
  };
}

/** `require` of a package with both `main` and `module` expects the former: often a function, never a namespace. */
function requiredMain({ path, resolveDir, kind }: OnResolveArgs, build: PluginBuild, inputs: Inputs) {
  const manifest = path === packageNameOf(path) && inputs.firstFile(manifestCandidates(path, resolveDir));
  if (!manifest) return undefined;
  const { main, module, exports } = readJson(manifest) as Record<string, unknown>;
  return main && module && !exports ? build.resolve(`./${main}`, { resolveDir: dirname(manifest), kind }) : undefined;
}

export function* ancestors(dir: string): Generator<string> {
  yield dir;
  if (dirname(dir) !== dir) yield* ancestors(dirname(dir));
}

const manifestCandidates = (name: string, fromDir: string) =>
  [...ancestors(fromDir)].map((dir) => join(dir, "node_modules", name, "package.json"));

/** Notes the places where a new or changed file would make `specifier` lead elsewhere. */
export function noteAlternatives(specifier: string, importer: string, inputs: Inputs): void {
  const dir = dirname(importer);
  if (specifier === AGENT_API || builtinNamed(specifier)) return;
  if (specifier.startsWith("#")) {
    inputs.firstFile([...ancestors(dir)].map((ancestor) => join(ancestor, "package.json")));
  } else if (/^[./]/.test(specifier)) {
    const base = resolve(dir, specifier);
    const probed = (stem: string) => EXTENSIONS.map((extension) => stem + extension);
    inputs.firstFile([base, ...probed(base), base.replace(/js(x?)$/, "ts$1"), ...probed(join(base, "index"))]);
  } else {
    inputs.firstFile(manifestCandidates(packageNameOf(specifier), dir));
  }
}
