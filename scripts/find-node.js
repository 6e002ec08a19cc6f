// Finds a Node that is new enough for Chidori, fetching one into .node/ if this one is not. Runs on Node 20.
import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const MAJOR = 24;

export const isNewEnough = (version) => Number.parseInt(version, 10) >= MAJOR;

const works = (node) => isNewEnough(spawnSync(node, ["-p", "process.versions.node"], { encoding: "utf8" }).stdout);

/** Returns the path of the executable, or `undefined`. */
export function findNode(root) {
  if (isNewEnough(process.versions.node)) return process.execPath;
  const prefix = join(root, ".node", String(MAJOR));
  const node = join(prefix, "bin", "node");
  if (works(node)) return node;

  console.error(`This is Node ${process.versions.node}. Fetching Node ${MAJOR} for this checkout, once.`);
  for (const conda of ["micromamba", "mamba", "conda"]) {
    rmSync(prefix, { recursive: true, force: true });
    const channel = ["--override-channels", "--channel", "conda-forge"];
    spawnSync(conda, ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, `nodejs=${MAJOR}`], {
      stdio: ["ignore", 2, 2],
    });
    if (works(node)) return node;
  }

  // Away from this package, whose `allowScripts` does not cover the script by which `node` fetches its binary.
  const { stdout } = spawnSync("npx", ["--yes", `node@${MAJOR}`, "-p", "process.execPath"], {
    cwd: tmpdir(),
    encoding: "utf8",
    stdio: ["ignore", "pipe", 2],
  });
  const fetched = stdout?.trim();
  if (!fetched || !works(fetched)) return undefined;
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(join(prefix, "bin"), { recursive: true });
  symlinkSync(fetched, node);
  return node;
}
