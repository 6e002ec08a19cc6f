// The npm scripts. This runs on any Node from 20: it finds Node 24, installs what is missing, and hands over.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { findNode, isNewEnough } from "./find-node.js";

const root = join(dirname(fileURLToPath(import.meta.url)), "..");
const [task, ...args] = process.argv.slice(2);

const build = ["node", "scripts/build.ts"];
const TASKS = {
  prepare: [build],
  build: [build],
  start: [build, ["node", "scripts/start.ts", ...args]],
  test: [build, ["vitest", "run", ...args]],
  bench: [build, ["node", "test/bench/main.ts", ...args]],
  lint: [
    ["biome", "check", "--error-on-warnings", ...args],
    ["buf", "lint", "proto"],
    // The source needs the generated proto code, and the examples the authoring types.
    build,
    ...[".", "src/dashboard/page", "sdk/typescript", "examples"].map((dir) => ["tsc", "--noEmit", "--project", dir]),
  ],
};

function fail(message) {
  console.error(`Error: ${message}`);
  process.exit(1);
}

/** Compares the lockfile with npm's record of what it installed. */
function isStale() {
  const modules = join(root, "node_modules");
  // A link leads to another checkout's packages, which are not ours to replace.
  if (lstatSync(modules, { throwIfNoEntry: false })?.isSymbolicLink()) return false;
  const packagesIn = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")).packages : {});
  const installed = packagesIn(join(modules, ".package-lock.json"));
  return Object.entries(packagesIn(join(root, "package-lock.json"))).some(
    ([path, { version, optional }]) => path !== "" && !optional && installed[path]?.version !== version,
  );
}

/** Runs a command to its end, passing signals on, and exits if it fails. */
async function run([command, ...rest], stdout = "inherit") {
  const child = spawn(command, rest, { cwd: root, stdio: ["inherit", stdout, "inherit"] });
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  const forward = (signal) => child.kill(signal);
  for (const signal of signals) process.on(signal, forward);
  const [code] = await once(child, "exit").catch((error) => fail(`Cannot run ${command}: ${error.message}`));
  for (const signal of signals) process.off(signal, forward);
  if (code !== 0) process.exit(code ?? 1);
}

if (!Object.hasOwn(TASKS, task)) fail(`Name a task: ${Object.keys(TASKS).join(", ")}.`);

// To build a git dependency, npm installs its temporary clone with the caller's own settings. Globally, that install
// and the caller's write to the same directory at once, and what is left does not run.
if (task === "prepare" && process.env._PACOTE_NO_PREPARE_ && process.env.npm_config_global === "true") {
  fail("npm cannot build a global package from a git URL. Clone it, then run `npm install --global ./chidori`.");
}

// A plain `npm install` is no reason to fetch another Node. Whatever needs the build will make it.
const isInstalling = task === "prepare" && ["install", "ci"].includes(process.env.npm_command);
if (isInstalling && !isNewEnough(process.versions.node)) process.exit(0);

const node =
  findNode(root) ?? fail("Chidori needs Node 24 or later, and could not fetch it. Install it from nodejs.org.");
process.env.PATH = [dirname(node), join(root, "node_modules", ".bin"), process.env.PATH].join(delimiter);

if (isStale()) {
  // An npm that called this script passes its own settings down, as in `npm install --global .` or `npm pack --dry-run`.
  const settings = ["--include=dev", "--global=false", "--dry-run=false", "--json=false", `--prefix=${root}`];
  await run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", ...settings], process.stderr);
}
for (const command of TASKS[task]) await run(command);
