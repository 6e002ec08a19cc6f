// The virtual filesystem's operations, on absolute paths, with Node's errors.
import { posix } from "node:path";
import { type FileEntry, filesOf } from "../../files.ts";
import { scope } from "./run.ts";

const ERRORS = {
  ENOENT: [-2, "no such file or directory"],
  EBUSY: [-16, "resource busy or locked"],
  EEXIST: [-17, "file already exists"],
  ENOTDIR: [-20, "not a directory"],
  EISDIR: [-21, "illegal operation on a directory"],
  EINVAL: [-22, "invalid argument"],
  ENOTEMPTY: [-39, "directory not empty"],
} as const;

export function fsError(code: keyof typeof ERRORS, syscall: string, path: string): Error {
  const [errno, text] = ERRORS[code];
  return Object.assign(new Error(`${code}: ${text}, ${syscall} '${path}'`), { errno, code, syscall, path });
}

const table = filesOf(scope);
table.toBase64 = (bytes) => Buffer.from(bytes).toString("base64");
const { entries } = table;

const children = table.children ?? new Map<string, Set<string>>();
if (!table.children) for (const [path, entry] of entries) put(path, entry);
table.children = children;

function put(path: string, entry: FileEntry): void {
  entries.set(path, entry);
  const dir = posix.dirname(path);
  children.set(dir, (children.get(dir) ?? new Set<string>()).add(path));
}

function drop(path: string): void {
  entries.delete(path);
  children.delete(path);
  children.get(posix.dirname(path))?.delete(path);
}

const ROOT: FileEntry = { content: null, modifiedAt: 0 };

export const isDirectory = (entry: FileEntry): boolean => entry.content === null;
export const find = (path: string): FileEntry | undefined => (path === "/" ? ROOT : entries.get(path));

export function existing(path: string, syscall: string): FileEntry {
  const entry = find(path);
  if (entry) return entry;
  requireParent(path, syscall);
  throw fsError("ENOENT", syscall, path);
}

function requireParent(path: string, syscall: string): void {
  const parent = posix.dirname(path);
  let nearest = parent;
  while (!find(nearest)) nearest = posix.dirname(nearest);
  if (find(nearest)?.content !== null) throw fsError("ENOTDIR", syscall, path);
  if (nearest !== parent) throw fsError("ENOENT", syscall, path);
}

export function contentOf(entry: FileEntry): Uint8Array {
  if (typeof entry.content === "string") entry.content = Buffer.from(entry.content, "base64");
  return entry.content ?? new Uint8Array();
}

export const childrenOf = (dir: string): string[] => [...(children.get(dir) ?? [])];

/** Everything beneath a directory, at any depth. */
export function descendants(dir: string): string[] {
  return childrenOf(dir).flatMap((path) => [path, ...descendants(path)]);
}

const mustBeWritable = () => scope.refuseInStep("Changing a file");

export function read(path: string): Uint8Array {
  const entry = existing(path, "open");
  if (isDirectory(entry)) throw fsError("EISDIR", "read", path);
  return contentOf(entry);
}

/** Leaves spare room behind the bytes, so that many appends do not each copy the file. */
function appended(old: Uint8Array, added: Uint8Array): Uint8Array {
  const length = old.length + added.length;
  const fits = old.byteOffset === 0 && length <= old.buffer.byteLength;
  const bytes = new Uint8Array(fits ? old.buffer : new ArrayBuffer(length * 2), 0, length);
  if (!fits) bytes.set(old);
  bytes.set(added, old.length);
  return bytes;
}

/** Takes `bytes` for its own. `flag` is Node's: `w`, `a` or `r+`, and `x` to insist on a new file. */
export function write(path: string, bytes: Uint8Array, flag: string): void {
  mustBeWritable();
  const old = flag.startsWith("r") ? existing(path, "open") : find(path);
  if (!old) requireParent(path, "open");
  else if (flag.includes("x")) throw fsError("EEXIST", "open", path);
  else if (isDirectory(old)) throw fsError("EISDIR", "open", path);

  let content = bytes;
  if (old && flag.startsWith("a")) content = appended(contentOf(old), bytes);
  if (old && flag.startsWith("r")) content = appended(bytes, contentOf(old).subarray(bytes.length));
  put(path, { content, modifiedAt: scope.now() });
}

/** Returns the first directory that it made. */
export function makeDirectory(path: string, recursive: boolean): string | undefined {
  mustBeWritable();
  const old = find(path);
  if (old && recursive && isDirectory(old)) return undefined;
  if (old) throw fsError("EEXIST", "mkdir", path);
  const parent = posix.dirname(path);
  const first = recursive && !find(parent) ? makeDirectory(parent, true) : path;
  requireParent(path, "mkdir");
  put(path, { content: null, modifiedAt: scope.now() });
  return first;
}

/** Removes a file, or a directory with all that it holds. */
export function remove(path: string): void {
  mustBeWritable();
  for (const inner of descendants(path)) drop(inner);
  drop(path);
}

export function move(from: string, to: string): void {
  mustBeWritable();
  const source = existing(from, "rename");
  if (from === to) return;
  if (from === "/" || to === "/") throw fsError("EBUSY", "rename", from);
  requireParent(to, "rename");
  if (to.startsWith(`${from}/`)) throw fsError("EINVAL", "rename", from);
  const target = find(to);
  if (target && isDirectory(target) !== isDirectory(source)) {
    throw fsError(isDirectory(target) ? "EISDIR" : "ENOTDIR", "rename", from);
  }
  if (target && childrenOf(to).length > 0) throw fsError("ENOTEMPTY", "rename", from);
  for (const path of [from, ...descendants(from)]) {
    put(to + path.slice(from.length), existing(path, "rename"));
    drop(path);
  }
}
