// Installs the package as a user would, outside the checkout. These tests need the npm registry.
import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { agent, project, REPO } from "../support/project.ts";

const INSTALL_TIMEOUT_MS = 900_000;

// Without the settings that `npm test` passes down, which name the checkout.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_(?!config_registry)/.test(name)));
const exec = (cwd, command, ...args) => promisify(execFile)(command, args, { cwd, env, maxBuffer: 2 ** 26 });

/** The working tree as a fresh clone of it would be. Packing here would rebuild dist/ under the other tests. */
async function checkout() {
  const copy = project();
  const { stdout } = await exec(REPO, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of stdout.split("\0").filter((file) => file && existsSync(join(REPO, file)))) {
    cpSync(join(REPO, file), copy.path(file));
  }
  return copy;
}

async function install(spec) {
  const user = project(
    {
      "package.json": '{ "type": "module" }',
      "hello.ts": agent(
        `return await chidori.template("{{ who }}: {{ reply }}", { who: basename("/a/ada"), reply: await chidori.prompt("hi") });`,
        `import { basename } from "node:path";`,
      ),
    },
    { CHIDORI_TEST_LLM_RESPONSE: "hello" },
  );
  await exec(user.dir, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", spec);
  return user;
}

async function expectToWork(user) {
  const installed = { bin: user.path("node_modules/chidori/bin") };
  expect(readdirSync(user.path("node_modules/.bin"))).toEqual(expect.arrayContaining(["chidori", "chidorid"]));
  expect(await user.json(["run", "hello.ts"], installed)).toBe("ada: hello");

  const { url } = await user.daemon([], installed);
  expect(await (await fetch(`${url}/health`)).json()).toEqual({ status: "ok" });
  const agents = (...args) => user.json(["agents", ...args, "--json"], installed);
  await agents("spawn", "node_modules/chidori/examples/triage.ts", "--name", "triage");
  await agents("send", "triage", "email", '{"subject":"refund"}');
  expect(await agents("ask", "triage", "stats")).toEqual({ billing: 1 });
}

test("a tarball from npm pack runs an agent and the daemon, and gives an editor its types", {
  timeout: INSTALL_TIMEOUT_MS,
}, async () => {
  const source = await checkout();
  source.linkPackages();
  const { stdout } = await exec(source.dir, "npm", "pack", "--silent");
  const user = await install(source.path(stdout.trim()));
  await expectToWork(user);

  user.write(
    "typed.ts",
    `/// <reference types="chidori/agent-env" />
     import { chidori, run, type Signal } from "chidori:agent";
     run(async () => {
       const signal: Signal<number> = await chidori.signal<number>("n");
       // @ts-expect-error: there is no such strategy
       await chidori.actors.supervise({ strategy: "all_for_one", children: [] });
       await fetch("https://a.example", { method: "POST", body: { n: 1 }, atMostOnce: true });
       return signal.payload;
     });`,
  );
  await exec(user.dir, join(REPO, "node_modules/.bin/tsc"), "--strict", "--noEmit", "typed.ts");

  const asNode20 = 'data:text/javascript,Object.defineProperty(process.versions, "node", { value: "20.0.0" })';
  for (const script of ["preinstall", "chidori", "chidorid"]) {
    await expect(
      exec(user.dir, "node", "--import", asNode20, `node_modules/chidori/bin/${script}.js`),
    ).rejects.toMatchObject({ code: 1, stderr: expect.stringMatching(/^Error: Chidori needs Node 24 or later.*\n$/) });
  }
  await exec(source.dir, "node", "--import", asNode20, "bin/preinstall.js");
});

test("an install from a git URL runs an agent and the daemon", { timeout: INSTALL_TIMEOUT_MS }, async () => {
  const { dir } = await checkout();
  await exec(dir, "git", "init");
  await exec(dir, "git", "add", ".");
  await exec(
    dir,
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@localhost",
    "commit",
    "--no-gpg-sign",
    "-m",
    "Copy",
  );
  await expectToWork(await install(`git+file://${dir}`));
});
