import { resolve } from "node:path";
import type { Pinned, Program } from "../protocol/program.ts";
import { BuildCache } from "./cache.ts";
import type { Compiler } from "./compiler.ts";

/** Only a cache miss needs it. */
const builder = () => import("./program-builder.ts");

/** `cacheDir` belongs to the compiler alone, and may be deleted at any time. */
export function createCompiler({ cacheDir }: { cacheDir?: string } = {}): Compiler {
  const cache = new BuildCache(cacheDir);
  return {
    pin(file, cwd) {
      const key = `${resolve(cwd, file)}\0${cwd}`;
      return cache.get(key, async (inputs) => (await builder()).buildEntry(file, resolve(cwd), inputs));
    },
    async extend(program, ref) {
      if (program.modules[ref]) return { program, objects: {} };
      const key = `${program.root}\0${program.cwd}\0${ref}`;
      return merge(
        program,
        await cache.get(key, async (inputs) => (await builder()).buildModule(program, ref, inputs)),
      );
    },
    close: () => cache.close(),
  };
}

/** What the program holds already stays as it was pinned, whatever is on disk now. */
function merge(program: Program, added: Pinned): Pinned {
  const merged = {
    ...program,
    modules: { ...added.program.modules, ...program.modules },
    files: { ...added.program.files, ...program.files },
  };
  const [before, after] = [addressesOf(program), addressesOf(merged)];
  const objects = Object.entries(added.objects).filter(([address]) => after.has(address) && !before.has(address));
  return { program: merged, objects: Object.fromEntries(objects) };
}

const addressesOf = ({ modules, files }: Program) =>
  new Set([...Object.values(modules).map(({ bundle }) => bundle), ...Object.values(files)]);
