import { execFileSync } from "node:child_process";
import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { runInThisContext } from "node:vm";
import { expect, test } from "vitest";
import { createCompiler } from "../../src/compiler/pinning.ts";
import { seedFiles } from "../../src/compiler/seed-files.ts";
import { mapStack } from "../../src/compiler/stack.ts";
import { agent, project, REPO } from "../support/project.ts";
import { bundleOf, exportsOf, installed, pin } from "./support.ts";

test("addresses depend on neither the project's place nor its line endings", async () => {
  const files = {
    "agent.ts":
      'import ms from "ms";\nimport { join } from "node:path";\nimport "./é x.cjs";\nexport const v = [ms, join, `a\nb`];\n',
    "é x.cjs": "globalThis.x = 1;\n",
  };
  const plain = project(files);
  plain.linkPackages();
  const saved = Object.entries(files).map(([path, text]) => [
    `my app/ü/${path}`,
    `\uFEFF${text.replaceAll("\n", "\r\n")}`,
  ]);
  const nested = project({ ...Object.fromEntries(saved), "package.json": '{"type":"module"}' });
  nested.linkPackages();

  const [a, b] = [await pin(plain), await pin(nested, "my app/ü/agent.ts")];
  expect(b.objects).toEqual(a.objects);
  expect(b.program).toEqual({ ...a.program, root: nested.path("my app/ü"), cwd: nested.dir });
  expect(Object.keys(a.program.files)).toEqual(["agent.ts", "é x.cjs"]);
  expect(a.objects[a.program.files["agent.ts"]]).toBe(files["agent.ts"]);
});

test("modules named by literal paths are pinned, each from its own first directory", async () => {
  const leaf = agent("return 1;");
  const p = project({
    "app/agent.ts": agent(`
      // chidori.callAgent("commented.ts")
      await chidori.callAgent<A, B>('both.ts'); await chidori.callAgent("launch-only.ts");
      await chidori.actors.spawn(\`actors/a.ts\`); await chidori.agents.spawn("missing.ts"); await chidori.callAgent("broken.ts");
      await chidori.compensation.register(\`undo \${input.id}\`, "undo.ts");`),
    "app/actors/a.ts": agent('await chidori.actors.supervise({ children: [{ source: "actors/b.ts" }] });'),
    "app/actors/b.ts": agent('await chidori.callAgent("actors/a.ts"); await chidori.branch([{ source: "both.ts" }]);'),
    "app/broken.ts": "const = ;",
    ...Object.fromEntries(
      ["app/both.ts", "both.ts", "launch-only.ts", "app/undo.ts", "app/commented.ts"].map((path) => [path, leaf]),
    ),
  });
  const { program } = await pin(p, "app/agent.ts");
  expect(Object.fromEntries(Object.entries(program.modules).map(([ref, { path }]) => [ref, path]))).toEqual({
    "root:agent.ts": "agent.ts",
    "root:both.ts": "both.ts",
    "cwd:both.ts": "../both.ts",
    "root:launch-only.ts": "../launch-only.ts",
    "root:actors/a.ts": "actors/a.ts",
    "root:actors/b.ts": "actors/b.ts",
    "root:undo.ts": "undo.ts",
  });
});

test("tool files and literal templates are pinned, and nothing else near them", async () => {
  const p = project({
    "app/agent.ts": agent('await chidori.template("prompts/main.jinja"); await chidori.template("../outside.j2");'),
    "app/prompts/main.jinja": '{% extends "base.j2" %}{%- include \'parts/a.j2\' %}{% include "missing.j2" %}',
    "app/prompts/base.j2": "base",
    "app/prompts/parts/a.j2": '{% from "macros.j2" import m %}{% include "main.jinja" %}',
    "app/prompts/macros.j2": "macros",
    "app/prompts/unused.j2": "unused",
    "outside.j2": "outside",
    "app/tools/add.ts": 'export const tool = { name: "add" }; export function run() {}',
    "app/tools/helper.ts": "export const tool = 1;",
    "app/tools/script.js": "a tool that is not JavaScript",
    "app/tools/notes.md": "tool run",
  });
  const { program } = await pin(p, "app/agent.ts");
  expect(program.tools).toEqual(["root:tools/add.ts"]);
  expect(Object.keys(program.files).sort()).toEqual([
    "agent.ts",
    "prompts/base.j2",
    "prompts/macros.j2",
    "prompts/main.jinja",
    "prompts/parts/a.j2",
    "tools/add.ts",
  ]);

  p.write("app/tools/add.ts", 'import "./gone.ts"; export const tool = {}; export function run() {}');
  await expect(pin(p, "app/agent.ts")).rejects.toThrow("tools/add.ts:1:8");
});

test("extending a program adds a module and keeps what was pinned", async () => {
  const p = project({
    "agent.ts": 'import "./shared.ts";',
    "shared.ts": "console.log(1);",
    "late.ts": 'import "./shared.ts"; export {};',
  });
  const compiler = createCompiler();
  const first = await compiler.pin("agent.ts", p.dir);
  p.write("shared.ts", "console.log(2);");
  const { program, objects } = await compiler.extend(first.program, "root:late.ts");
  expect(program).toMatchObject(first.program);
  expect(Object.keys(objects).sort()).toEqual(
    [program.modules["root:late.ts"].bundle, program.files["late.ts"]].sort(),
  );
  expect(first.program.modules["root:late.ts"]).toBeUndefined();
  await expect(compiler.extend(program, "cwd:gone.ts")).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("pins share one object until something that matters changes", async () => {
  const p = project({
    "agent.ts":
      'import n from "./n"; import m from "m"; export const value = n + m; export const f = () => chidori.callAgent("sub.ts");',
    "n.js": "export default 0",
    ...installed("m", {}, { "index.js": "export default 10" }),
  });
  const compiler = createCompiler({ cacheDir: p.path(".chidori/cache") });
  const again = () => compiler.pin("agent.ts", p.dir);
  const value = async () => (await exportsOf(await again())).value;

  const [first, ...others] = await Promise.all([again(), again(), again()]);
  p.write("output.txt", "not an input");
  for (const other of [...others, await again()]) expect(other).toBe(first);

  for (const n of [1, 2, 3]) {
    p.write("n.js", `export default ${n}`);
    expect(await value()).toBe(10 + n);
  }
  p.write("n.ts", "export default 4");
  expect(await value()).toBe(14);
  p.write("node_modules/m/index.js", "export default 20");
  expect(await value()).toBe(24);

  p.write("sub.ts", 'import "./part.ts";');
  expect((await again()).program.modules["root:sub.ts"]).toBeUndefined();
  p.write("part.ts", "");
  expect((await again()).program.modules["root:sub.ts"]).toBeDefined();
  p.write("tools/t.ts", "export const tool = {}, run = () => {};");
  expect((await again()).program.tools).toHaveLength(1);

  rmSync(p.path("agent.ts"));
  await expect(again()).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("pointing a symlink at another release is a change", async () => {
  const p = project({ "v1/agent.ts": "export const value = 1;", "v2/agent.ts": "export const value = 2;" });
  const compiler = createCompiler();
  for (const value of [1, 2]) {
    rmSync(p.path("current"), { force: true });
    symlinkSync(`v${value}`, p.path("current"));
    expect((await exportsOf(await compiler.pin("current/agent.ts", p.dir))).value).toBe(value);
  }
});

test("a second process never loads esbuild, a damaged cache is rebuilt, and no service stays", () => {
  const p = project({
    "agent.ts": agent("return 1;"),
    "pin.mjs": `import { createRequire } from "node:module";
      import { createCompiler } from ${JSON.stringify(join(REPO, "src/compiler/pinning.ts"))};
      const children = [];
      process.getBuiltinModule("diagnostics_channel").subscribe("child_process", (started) => children.push(started.process));
      await createCompiler({ cacheDir: "cache" }).pin("agent.ts", process.cwd());
      const loaded = Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes("esbuild"));
      console.log(JSON.stringify({ loaded, stopped: children.map((child) => child.killed) }));`,
  });
  const start = () => JSON.parse(execFileSync(process.execPath, ["pin.mjs"], { cwd: p.dir, encoding: "utf8" }));
  expect(start()).toEqual({ loaded: true, stopped: [true] });
  expect(start()).toEqual({ loaded: false, stopped: [] });
  const [file] = readdirSync(p.path("cache"));
  p.write(`cache/${file}`, p.read(`cache/${file}`).replaceAll("return 1", "return 2"));
  expect(start().loaded).toBe(true);
});

test("a stack points at the source, without the runtime's frames", async () => {
  const pinned = await pin(
    project({
      "agent.ts": 'import { fail } from "./lib/é 100%.ts";\ninterface Gone {}\n\nfail();',
      "lib/é 100%.ts": 'type T = 1;\nexport function fail(): T {\n  throw new Error("needs\\n  at least 3");\n}',
    }),
  );
  const filename = `bundle:${pinned.program.modules["root:agent.ts"].bundle}`;
  const error = await runInThisContext(`(async () => {\n${bundleOf(pinned).code}})`, {
    filename,
    lineOffset: -1,
  })().catch((thrown) => thrown);
  const stack = `${error.stack.replace(/^Error: .*?3/s, `Error: ${error.message}`)}\n    at bundle:${"0".repeat(64)}:1:1`;
  expect(mapStack(stack, (address) => pinned.objects[address]).split("\n")).toEqual([
    "Error: needs",
    "  at least 3",
    "    at fail (lib/é 100%.ts:3:9)",
    "    at agent.ts:4:1",
  ]);
});

test("CHIDORI_VFS_SEED becomes files with their directories, or is refused", () => {
  const seed = (value) => seedFiles({ CHIDORI_VFS_SEED: value });
  expect(seed(undefined)).toBeUndefined();
  expect(seed('{"../a/b.txt": "é", "/c": {"base64": "AP8="}}')).toEqual({
    "/a": null,
    "/a/b.txt": "w6k=",
    "/c": "AP8=",
  });
  for (const bad of ["{", "[]", '{"a": 1}', '{"a": {"base64": "!"}}', '{"a": "", "a/b": ""}', '{"/": ""}']) {
    expect(() => seed(bad), bad).toThrow("CHIDORI_VFS_SEED");
  }
});

test("an agent cannot import the saved model key or another run's files", async () => {
  const p = project({ ".chidori/credentials.json": "{}", "app/.chidori/runs/a/input.json": "{}" });
  for (const path of ["../.chidori/credentials.json", "./.chidori/runs/a/input.json"]) {
    p.write("app/agent.ts", agent("return file;", `import file from "${path}";`));
    await expect(pin(p, "app/agent.ts")).rejects.toThrow(/agent\.ts:2:.*Cannot import .*\.chidori/);
  }
});
