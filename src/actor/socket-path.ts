import { lstatSync, mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { ChidoriError } from "../errors.ts";
import { hashOf } from "../hash.ts";

/** The kernel silently cuts a longer path: at 108 bytes on Linux, 104 on macOS. */
const LONGEST_PATH_BYTES = 103;

/**
 * Where the unix socket `name` of a state directory is, in a directory that only its owner can enter. A project
 * that lies too deep gets one under /tmp, which unlike TMPDIR is the same for every process.
 */
export function socketPath(stateDirectory: string, name: string): string {
  mkdirSync(stateDirectory, { recursive: true, mode: 0o700 });
  const real = realpathSync(stateDirectory);
  const fits = Buffer.byteLength(join(real, "sockets", name)) <= LONGEST_PATH_BYTES;
  const directory = fits ? join(real, "sockets") : `/tmp/chidori-${process.getuid?.()}-${hashOf(real).slice(0, 16)}`;
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const stats = lstatSync(directory);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || stats.mode & 0o077) {
    throw new ChidoriError("UNAVAILABLE", `${directory} is not private to this user.`, "Remove it and try again.");
  }
  return join(directory, name);
}
