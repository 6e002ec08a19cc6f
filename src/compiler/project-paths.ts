import { relative, sep } from "node:path";

/** `file` relative to the project root, with `/` separators. */
export const projectPath = (root: string, file: string): string => relative(root, file).replaceAll(sep, "/");

const PACKAGES = /(?<=^|\/)node_modules\//;

export const inPackage = (path: string): boolean => PACKAGES.test(path);

/** Inside a project's state, or the user's. Some filesystems ignore case. */
export const inState = (path: string): boolean => /(?:^|\/)\.chidori\//i.test(path);

/** A built-in module or the agent API, as esbuild names it. */
export const isSupplied = (path: string): boolean => /^(?:node|chidori):/.test(path);

/** A name for a project path that stays the same wherever `node_modules` really lies. */
export const portablePath = (path: string): string => path.slice(Math.max(0, path.search(PACKAGES)));
