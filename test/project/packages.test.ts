import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";

const MARK = `node -e "require('fs').writeFileSync(process.env.HOME + '/script-ran', '')"`;
const scripts = { preinstall: MARK, postinstall: MARK, prepare: MARK };

/** A project beside the sources of packages, with npm kept off the network. */
function withPackages(packages) {
  const p = project({ "app/.keep": "" }, { npm_config_offline: "true" });
  for (const [name, files] of Object.entries(packages)) {
    p.write(`${name}/package.json`, JSON.stringify({ name, version: "1.0.0", scripts }));
    for (const [path, text] of Object.entries(files)) p.write(`${name}/${path}`, text);
    execFileSync("tar", ["-czf", `${name}.tgz`, name], { cwd: p.dir });
  }
  return { ...p, inApp: (...args) => p.cli([...args, "--dir", "app"]) };
}

test("add, install and remove keep the manifest, the lockfile and node_modules, and run no script", async () => {
  const p = withPackages({ greet: { "index.js": 'module.exports = "hi"' }, local: { "index.js": "" } });
  const manifest = () => JSON.parse(p.read("app/package.json"));

  const added = await p.inApp("add", "./greet.tgz");
  expect(added).toMatchObject({ code: 0, stdout: "", stderr: expect.not.stringContaining("Warning") });
  expect((await p.inApp("add", "-D", "./local")).code).toBe(0);
  expect(manifest()).toMatchObject({
    dependencies: { greet: expect.any(String) },
    devDependencies: { local: expect.any(String) },
  });
  expect(p.read("app/package-lock.json")).toContain("sha512-");

  rmSync(p.path("app/node_modules"), { recursive: true });
  expect((await p.inApp("install", "--frozen")).code).toBe(0);
  p.write("app/agent.ts", agent("return greeting;", 'import greeting from "greet";'));
  expect(await p.json(["run", "app/agent.ts"])).toBe("hi");

  expect((await p.inApp("remove", "greet")).code).toBe(0);
  expect(manifest().dependencies?.greet).toBeUndefined();
  expect(existsSync(p.path("app/node_modules/greet"))).toBe(false);
  expect(existsSync(p.path("script-ran"))).toBe(false);
});

test("a missing manifest, a missing or stale lockfile, and an unknown name are refused", async () => {
  const p = withPackages({});
  const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });
  expect(await p.inApp("install")).toMatchObject(refusal("no package.json"));
  p.write("app/package.json", "\uFEFF{}\r\n");
  expect(await p.inApp("install", "--frozen")).toMatchObject(refusal("no package-lock.json"));
  p.write(
    "app/package-lock.json",
    JSON.stringify({ lockfileVersion: 3, packages: { "": { dependencies: { old: "1" } } } }),
  );
  expect(await p.inApp("install", "--frozen")).toMatchObject(refusal("out of date"));
  expect(await p.inApp("remove", "old")).toMatchObject(refusal("old is not a dependency"));
  expect(await p.inApp("add", "./gone.tgz")).toMatchObject(refusal("npm install failed"));
});

test("add warns of packages that an agent cannot use", async () => {
  const p = withPackages({
    native: { "index.js": "", "build/addon.node": "" },
    shell: { "index.js": 'require("child_process")' },
    database: { "index.js": 'require("node:sqlite")' },
    types: { "index.d.ts": "" },
  });
  const { code, stderr } = await p.inApp("add", "./native.tgz", "./shell.tgz", "./database.tgz", "./types.tgz");
  expect(code, stderr).toBe(0);
  expect(stderr.match(/^Warning.*/gm)).toEqual([
    expect.stringMatching(/database .*node:sqlite/),
    expect.stringMatching(/native .*native addon/),
    expect.stringMatching(/shell .*node:child_process/),
  ]);
});

test("a git dependency, which npm would have to build, is refused", async () => {
  const p = withPackages({ built: { "index.js": "" } });
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd: p.path("built") });
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "Start");
  expect((await p.inApp("add", `git+file://${p.path("built")}`)).code).toBe(1);
  expect(existsSync(p.path("script-ran"))).toBe(false);
});
