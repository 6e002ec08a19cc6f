// The workspace's operations, on normalised paths that the policy has allowed.
import { mkdir, readdir, readFile, rm, stat } from "node:fs/promises";
import { dirname, extname, join } from "node:path";
import { ChidoriError } from "../../errors.ts";
import { hashOf } from "../../hash.ts";
import type { JsonObject } from "../../protocol/json.ts";
import { MAX_CONTENT_BYTES, overLimit } from "../limits.ts";
import { readLedger, recordChange, type Written } from "./ledger.ts";
import { ifMissing, locate, statOf } from "./paths.ts";
import { replaceFile, syncDirectory } from "./replace-file.ts";

const MAX_LISTED_FILES = 100_000;

const EXTENSIONS = {
  typescript: [".ts", ".tsx", ".mts", ".cts"],
  javascript: [".js", ".jsx", ".mjs", ".cjs"],
  json: [".json"],
  markdown: [".md", ".mdx", ".markdown"],
  python: [".py"],
  rust: [".rs"],
  toml: [".toml"],
  yaml: [".yaml", ".yml"],
  css: [".css"],
  html: [".html", ".htm"],
};

const languageOf = (path: string): string =>
  Object.entries(EXTENSIONS).find(([, list]) => list.includes(extname(path).toLowerCase()))?.[0] ?? "text";

const describe = ({ sha256, bytes, language, modifiedMs }: Omit<Written, "sha256"> & { sha256: string | null }) => ({
  status: "complete",
  sha256,
  bytes,
  language,
  attempt: null,
  updatedAt: new Date(modifiedMs).toISOString(),
});

export async function read(root: string, path: string): Promise<string> {
  const { file, stats } = await locate(root, path);
  if (!stats) throw new ChidoriError("NOT_FOUND", `workspace file not found: ${path}`);
  if (stats.size > MAX_CONTENT_BYTES) throw new ChidoriError("TOO_LARGE", overLimit(`workspace file ${path}`));
  const bytes = await readFile(file);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new ChidoriError("INVALID", `workspace file ${path} is not UTF-8 text`);
  }
}

export async function write(root: string, path: string, content: string, language = languageOf(path)) {
  const { file, stats } = await locate(root, path);
  await mkdir(dirname(file), { recursive: true });
  await replaceFile(file, content, stats?.mode);
  const { mtimeMs } = await stat(file);
  const written = { sha256: hashOf(content), bytes: Buffer.byteLength(content), language, modifiedMs: mtimeMs };
  await recordChange(root, { path, written });
  return { path, ...describe(written) };
}

export async function remove(root: string, path: string, reason: string | null): Promise<null> {
  const { file, stats } = await locate(root, path);
  if (stats) {
    await rm(file, { force: true });
    await syncDirectory(dirname(file));
  }
  await recordChange(root, { path, reason });
  return null;
}

export async function list(root: string): Promise<JsonObject[]> {
  const [paths, ledger] = await Promise.all([visibleFiles(root), readLedger(root)]);
  const entries = paths.sort().map(async (path) => {
    const stats = await statOf(join(root, path));
    if (!stats) return [];
    const found = { sha256: null, bytes: stats.size, language: languageOf(path), modifiedMs: stats.mtimeMs };
    const change = ledger.get(path);
    const written = change && "written" in change ? change.written : undefined;
    const isAsWritten = written?.bytes === found.bytes && written.modifiedMs === found.modifiedMs;
    return [{ path, ...describe(isAsWritten ? written : found) }];
  });
  return (await Promise.all(entries)).flat();
}

export async function manifest(root: string): Promise<JsonObject> {
  const changes = [...(await readLedger(root)).values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  const files = changes.flatMap((change) => ("written" in change ? [[change.path, describe(change.written)]] : []));
  const deleted = changes.flatMap((change) =>
    "reason" in change ? [[change.path, { attempt: null, reason: change.reason }]] : [],
  );
  return {
    version: 1,
    manifestVersion: changes.reduce((sum, { revision }) => sum + revision, 0),
    activeAttempt: null,
    files: Object.fromEntries(files),
    deleted: Object.fromEntries(deleted),
  };
}

async function visibleFiles(root: string): Promise<string[]> {
  const files: string[] = [];
  const directories = [""];
  for (const directory of directories) {
    for (const entry of (await readdir(join(root, directory), { withFileTypes: true }).catch(ifMissing)) ?? []) {
      if (entry.name.startsWith(".")) continue;
      if (entry.isDirectory()) directories.push(`${directory}${entry.name}/`);
      else if (entry.isFile()) files.push(directory + entry.name);
    }
    if (files.length > MAX_LISTED_FILES) {
      const remedy = "Point CHIDORI_WORKSPACE_ROOT at a smaller directory.";
      throw new ChidoriError("TOO_LARGE", `the workspace has more than ${MAX_LISTED_FILES} files to list.`, remedy);
    }
  }
  return files;
}
