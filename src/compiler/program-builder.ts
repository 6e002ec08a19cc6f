// Gathers a module with all that it names by literal path: other modules, tool files and templates.
import { readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { ChidoriError } from "../errors.ts";
import { hashOf } from "../hash.ts";
import type { ModuleRef, Pinned, Program } from "../protocol/program.ts";
import { type BuiltModule, bundleModule } from "./bundler.ts";
import { withEsbuild } from "./esbuild-service.ts";
import type { Inputs } from "./inputs.ts";
import { includedTemplates, namedModules, namedTemplates } from "./literals.ts";
import { projectPath } from "./project-paths.ts";

const TOOL_FILE = /^[^.].*(?<!\.d)\.(?:[cm]?[jt]s|tsx)$/;

export async function buildEntry(file: string, cwd: string, inputs: Inputs): Promise<Pinned> {
  const path = resolve(cwd, file);
  if (!inputs.firstFile([path])) throw new ChidoriError("NOT_FOUND", `No agent file at ${path}.`, "Check the path.");
  const builder = new ProgramBuilder(realpathSync(dirname(path)), cwd, `root:${basename(path)}`, inputs);
  return withEsbuild(async () => {
    await builder.addEntry();
    await builder.addTools();
    return builder.finish();
  });
}

/** A program of its own for `ref`, in the directories of `program`. */
export function buildModule({ root, cwd }: Program, ref: ModuleRef, inputs: Inputs): Promise<Pinned> {
  const builder = new ProgramBuilder(root, cwd, ref, inputs);
  return withEsbuild(async () => {
    await builder.addEntry();
    return builder.finish();
  });
}

const unlessAtFault = (error: unknown): undefined => {
  if (!(error instanceof ChidoriError)) throw error;
};

class ProgramBuilder {
  readonly #program: Program;
  readonly #objects: Record<string, string> = {};
  readonly #inputs: Inputs;
  readonly #builds = new Map<string, Promise<BuiltModule>>();
  readonly #named = new Set<ModuleRef>();
  readonly #templates = new Set<string>();

  constructor(root: string, cwd: string, entry: ModuleRef, inputs: Inputs) {
    this.#program = { root, cwd, entry, modules: {}, tools: [], files: {} };
    this.#inputs = inputs;
  }

  async addEntry(): Promise<void> {
    this.#add(this.#program.entry, await this.#build(this.#program.entry));
  }

  async addTools(): Promise<void> {
    const dir = join(this.#program.root, "tools");
    if (!this.#inputs.note(dir)?.isDirectory()) return;
    for (const name of readdirSync(dir).sort()) {
      if (!TOOL_FILE.test(name) || !this.#inputs.firstFile([join(dir, name)])) continue;
      const text = this.#inputs.read(join(dir, name));
      if (!/\btool\b|\bexport\s*\*/.test(text)) continue;
      const ref: ModuleRef = `root:tools/${name}`;
      // A fault in what is plainly a tool is reported. Any other file here is none of our business.
      const plainlyTool = /\bexport\s+const\s+tool\b/.test(text) && /\bexport\b.*\brun\b/.test(text);
      const built = await (plainlyTool ? this.#build(ref) : this.#build(ref).catch(unlessAtFault));
      if (!built?.exports.includes("tool") || !built.exports.includes("run")) continue;
      this.#add(ref, built);
      this.#program.tools.push(ref);
    }
  }

  /** Pins the named modules, and those that they name. One that is missing or broken fails when it is used. */
  async finish(): Promise<Pinned> {
    for (const ref of this.#named) {
      if (this.#program.modules[ref]) continue;
      const built = await this.#build(ref).catch(unlessAtFault);
      if (built) this.#add(ref, built);
    }
    return { program: this.#program, objects: this.#objects };
  }

  async #build(ref: ModuleRef): Promise<BuiltModule> {
    const { root, cwd } = this.#program;
    const written = ref.slice(ref.indexOf(":") + 1);
    const places = [
      ...new Set((ref.startsWith("root:") ? [root, cwd] : [cwd, root]).map((dir) => resolve(dir, written))),
    ];
    const file = this.#inputs.firstFile(places);
    if (!file) throw new ChidoriError("NOT_FOUND", `Module "${written}" not found: no file at ${places.join(" or ")}.`);
    const building =
      this.#builds.get(file) ?? bundleModule(`./${projectPath(root, realpathSync(file))}`, this.#program, this.#inputs);
    this.#builds.set(file, building);
    return building;
  }

  #add(ref: ModuleRef, built: BuiltModule): void {
    this.#program.modules[ref] = { path: built.path, bundle: this.#store(JSON.stringify(built.bundle)) };
    for (const [path, text] of built.sources) this.#program.files[path] = this.#store(text);
    for (const named of namedModules(built.ownCode)) this.#named.add(named);
    for (const written of namedTemplates(built.ownCode)) {
      const file = resolve(this.#program.root, written);
      this.#addTemplate(file, dirname(file));
    }
  }

  /** Includes at any depth resolve from `baseDir`, the directory of the file that was passed to `template`. */
  #addTemplate(file: string, baseDir: string): void {
    const path = projectPath(this.#program.root, file);
    const visit = `${baseDir}\0${file}`;
    // A name in agent code must not be enough to copy a file from outside the project into the store.
    if (path.startsWith("../") || this.#templates.has(visit) || !this.#inputs.firstFile([file])) return;
    if (projectPath(this.#program.root, realpathSync(file)).startsWith("../")) return;
    this.#templates.add(visit);
    const text = this.#inputs.read(file);
    this.#program.files[path] = this.#store(text);
    for (const name of includedTemplates(text)) this.#addTemplate(resolve(baseDir, name), baseDir);
  }

  #store(text: string): string {
    const address = hashOf(text);
    this.#objects[address] = text;
    return address;
  }
}
