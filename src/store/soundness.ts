// LMDB trusts its file, and crashes the process on one that is not its own or has been cut short.
import { closeSync, openSync, readSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { packagePath } from "../paths.ts";

const MAGIC = Buffer.from(new Uint32Array([0xbeefc0de]).buffer);
const SMALLEST_FILE_BYTES = 8192;

const READ_ALL = `
  const root = require(process.argv[1]).open({ path: process.argv[2], readOnly: true, maxDbs: 32 });
  for (const name of [...root.getKeys()]) for (const row of root.openDB({ name, encoding: "binary" }).getRange());`;

/** Throws unless the file is missing, empty or starts as LMDB's do. */
export function checkHeader(file: string): void {
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  if (!size) return;
  const header = Buffer.alloc(64);
  const descriptor = openSync(file, "r");
  readSync(descriptor, header);
  closeSync(descriptor);
  if (size < SMALLEST_FILE_BYTES || !header.includes(MAGIC)) throw new Error("its file is damaged");
}

/** A sound file may end before its last page, if that is free. So another process tries reading one that does. */
export function checkLength(file: string, pagesBytes: number): void {
  if (statSync(file).size >= pagesBytes) return;
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const lmdbModule = createRequire(packagePath("package.json")).resolve("lmdb");
  const { signal } = spawnSync(process.execPath, ["-e", READ_ALL, lmdbModule, file], { stdio: "ignore" });
  if (signal === "SIGBUS" || signal === "SIGSEGV") throw new Error("its file is cut short");
}
