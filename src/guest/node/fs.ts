import { posix } from "node:path";
import * as constants from "unenv/node/internal/fs/constants";
import type { FileEntry } from "../files.ts";
import { type Data, encoded, toBuffer } from "./support/bytes.ts";
import * as tree from "./support/file-tree.ts";
import { unsupportedMembers } from "./support/unsupported.ts";

type PathLike = string | Buffer | URL;
type Options = BufferEncoding | { encoding?: BufferEncoding | null; flag?: string } | null;

const optionsOf = (options?: Options) => (typeof options === "string" ? { encoding: options } : (options ?? {}));

function absolute(path: PathLike): string {
  if (typeof path !== "string" && !Buffer.isBuffer(path)) {
    if (path?.protocol !== "file:") throw new TypeError("A path must be a string, a Buffer or a file: URL.");
    return posix.resolve("/", decodeURIComponent(path.pathname));
  }
  if (path.length === 0) throw tree.fsError("ENOENT", "open", "");
  return posix.resolve("/", String(path));
}

class FileKind {
  readonly #isDirectory: boolean;

  constructor(entry: FileEntry) {
    this.#isDirectory = tree.isDirectory(entry);
  }

  isFile() {
    return !this.#isDirectory;
  }
  isDirectory() {
    return this.#isDirectory;
  }
  isSymbolicLink() {
    return false;
  }
  isBlockDevice() {
    return false;
  }
  isCharacterDevice() {
    return false;
  }
  isFIFO() {
    return false;
  }
  isSocket() {
    return false;
  }
}

class Stats extends FileKind {
  constructor(entry: FileEntry) {
    super(entry);
    const times = ["atime", "mtime", "ctime", "birthtime"].flatMap((name) => [
      [name, new Date(entry.modifiedAt)],
      [`${name}Ms`, entry.modifiedAt],
    ]);
    const mode = this.isFile() ? 0o100644 : 0o40755;
    Object.assign(
      this,
      { size: tree.contentOf(entry).length, mode, nlink: 1, uid: 1, gid: 1 },
      Object.fromEntries(times),
    );
  }
}

class Dirent extends FileKind {
  readonly name: string;
  readonly parentPath: string;

  constructor(path: string) {
    super(tree.existing(path, "scandir"));
    this.name = posix.basename(path);
    this.parentPath = posix.dirname(path);
  }
}

function directory(path: PathLike, syscall: string): string {
  const dir = absolute(path);
  if (!tree.isDirectory(tree.existing(dir, syscall))) throw tree.fsError("ENOTDIR", syscall, dir);
  return dir;
}

function file(path: PathLike, syscall: string): string {
  const name = absolute(path);
  if (tree.isDirectory(tree.existing(name, syscall))) throw tree.fsError("EISDIR", syscall, name);
  return name;
}

const writer = (defaultFlag: string) => (path: PathLike, data: Data, options?: Options) => {
  const { encoding, flag = defaultFlag } = optionsOf(options);
  tree.write(absolute(path), toBuffer(data, encoding), flag);
};

function stat(path: PathLike, options?: { throwIfNoEntry?: boolean }): Stats | undefined {
  if (options?.throwIfNoEntry === false && !tree.find(absolute(path))) return undefined;
  return new Stats(tree.existing(absolute(path), "stat"));
}

/** Each is offered in three forms: with `Sync`, with a callback, and under `promises`. */
const operations = {
  readFile: (path: PathLike, options?: Options) => encoded(tree.read(absolute(path)), optionsOf(options).encoding),
  writeFile: writer("w"),
  appendFile: writer("a"),
  copyFile(from: PathLike, to: PathLike, mode = 0) {
    tree.write(absolute(to), Uint8Array.from(tree.read(absolute(from))), mode & constants.COPYFILE_EXCL ? "wx" : "w");
  },
  readdir(path: PathLike, options?: { withFileTypes?: boolean; recursive?: boolean } | null) {
    const dir = directory(path, "scandir");
    const found = options?.recursive ? tree.descendants(dir) : tree.childrenOf(dir);
    return found.sort().map((inner) => (options?.withFileTypes ? new Dirent(inner) : posix.relative(dir, inner)));
  },
  mkdir(path: PathLike, options?: { recursive?: boolean }) {
    const first = tree.makeDirectory(absolute(path), options?.recursive === true);
    return options?.recursive ? first : undefined;
  },
  rm(path: PathLike, options?: { recursive?: boolean; force?: boolean }) {
    const name = absolute(path);
    if (options?.force && !tree.find(name)) return;
    tree.existing(name, "lstat");
    tree.remove(options?.recursive ? name : file(name, "rm"));
  },
  rmdir(path: PathLike, options?: { recursive?: boolean }) {
    const dir = directory(path, "rmdir");
    if (!options?.recursive && tree.childrenOf(dir).length > 0) throw tree.fsError("ENOTEMPTY", "rmdir", dir);
    tree.remove(dir);
  },
  unlink: (path: PathLike) => tree.remove(file(path, "unlink")),
  rename: (from: PathLike, to: PathLike) => tree.move(absolute(from), absolute(to)),
  stat,
  lstat: stat,
  access: (path: PathLike) => void tree.existing(absolute(path), "access"),
  realpath(path: PathLike) {
    tree.existing(absolute(path), "lstat");
    return absolute(path);
  },
};

const UNSUPPORTED = "chmod chown cp glob link mkdtemp open opendir readlink symlink truncate utimes watch";
const UNSUPPORTED_WITH_DESCRIPTORS = `${UNSUPPORTED} close fstat read write`;

const promises = { ...unsupportedMembers("fs.promises", UNSUPPORTED), constants } as Record<string, unknown>;
const fs: Record<string, unknown> = {
  ...unsupportedMembers(
    "fs",
    `${UNSUPPORTED_WITH_DESCRIPTORS} createReadStream createWriteStream ReadStream WriteStream`,
  ),
  ...unsupportedMembers("fs", UNSUPPORTED_WITH_DESCRIPTORS.replace(/\w+/g, "$&Sync")),
  constants,
  promises,
  Dirent,
  Stats,
  existsSync(path: PathLike) {
    try {
      return tree.find(absolute(path)) !== undefined;
    } catch {
      return false;
    }
  },
};

for (const [name, operation] of Object.entries(operations)) {
  const promised = async (...args: unknown[]) => Reflect.apply(operation, undefined, args);
  fs[`${name}Sync`] = operation;
  promises[name] = promised;
  fs[name] = (...args: unknown[]) => {
    const callback = args.pop();
    if (typeof callback !== "function") throw new TypeError(`fs.${name} takes a callback as its last argument.`);
    // Outside the promise, so that the callback's error is an uncaught one.
    promised(...args).then(
      (result) => queueMicrotask(() => callback(null, result)),
      (error) => queueMicrotask(() => callback(error)),
    );
  };
}

export default fs;
