import { expect, test } from "vitest";
import { requireEntryPoint } from "../../src/compiler/entry-point.ts";
import { agent, project } from "../support/project.ts";
import { bundleOf, exportsOf, installed, pin } from "./support.ts";

const exportedValue = async (files, file?) => (await exportsOf(await pin(project(files), file))).value;

test("relative imports are probed in order, and JSON, cycles and top-level await work", async () => {
  const value = await exportedValue({
    "agent.ts": `/// <reference types="nowhere" />
      import which from "./which"; import common from "./common"; import data from "./data.json"; import { bump } from "./a.ts";
      export const value = [which, common, data.n, await Promise.resolve(bump()), (await import("./late.ts")).late];`,
    "which.ts": 'export default "ts"',
    "which.js": 'export default "js"',
    "common.cjs": 'module.exports = require("./data").n + 1',
    "data.json": '{"n": 1}',
    "a.ts": 'import { read } from "./b.ts"; export let count = 0; export const bump = () => (count++, read());',
    "b.ts": 'import { count } from "./a.ts"; export const read = () => count;',
    "late.ts": "export const late = await 5;",
  });
  expect(value).toEqual(["ts", 2, 1, 1, 5]);
});

test("types are erased however they are imported, and a stray tsconfig changes nothing", async () => {
  const p = project({
    "tsconfig.json": JSON.stringify({
      compilerOptions: { verbatimModuleSyntax: true, jsx: "react-jsx", useDefineForClassFields: false },
    }),
    "package.json": '{"type": "commonjs"}',
    "types.ts": 'export { Shape } from "./shape.ts"; export { AgentJson } from "chidori:agent";',
    "shape.ts": "export interface Shape {}",
    "agent.tsx": `import { chidori, AgentJson, type Chidori } from "chidori:agent"; import type { X } from "chidori";
      import { Shape } from "./types.ts"; export * from "./types.ts";
      const React = { createElement: (tag, props, child) => [tag, props, child] };
      class Fields { declared?: Shape }
      export const value: AgentJson = [chidori, <b id="x">hi</b>, Object.keys(new Fields())];`,
  });
  const { value } = await exportsOf(await pin(p, "agent.tsx"), { chidori: "the API" });
  expect(value).toEqual(["the API", ["b", { id: "x" }, "hi"], ["declared"]]);
});

test("packages resolve by exports, then module, main and index", async () => {
  const value = await exportedValue({
    "agent.ts": `import a from "a"; import part from "a/parts/x"; import b from "b"; import c from "c"; import d from "d";
      export const value = [a, part, b, c, d];`,
    ...installed(
      "a",
      { exports: { ".": { node: "./no.js", browser: "./no.js", chidori: "./yes.js" }, "./parts/*": "./lib/*.js" } },
      { "yes.js": 'export default "chidori"', "lib/x.js": 'export default "pattern"' },
    ),
    ...installed(
      "b",
      { module: "m.js", main: "c.js" },
      { "m.js": 'export default "module"', "c.js": 'module.exports = "main"' },
    ),
    ...installed("c", {}, { "index.js": 'module.exports = require("b")' }),
    ...installed(
      "d",
      {},
      { "index.js": 'exports.__esModule = true; exports.default = 1; try { require("absent") } catch {}' },
    ),
  });
  expect(value).toEqual(["chidori", "pattern", "module", "main", { __esModule: true, default: 1 }]);
});

test("a built-in beats a package of its name, but `test` needs its prefix", async () => {
  const value = await exportedValue({
    "agent.ts": 'import path from "path"; import test from "test"; export const value = [path.join("a", "b"), test];',
    ...installed("path", {}, { "index.js": "module.exports = {}" }),
    ...installed("test", {}, { "index.js": 'module.exports = "package"' }),
  });
  expect(value).toEqual(["a/b", "package"]);
});

test("classes keep their names, and unused code is left out", async () => {
  const pinned = await pin(
    project({
      "agent.ts": `import { Failure as Other } from "./other.ts";
        class Failure { static make() { return new Failure(); } }
        export const value = [Failure.make().constructor.name, Other.name];`,
      "other.ts": 'export class Failure {}\nexport function unused() { return "never bundled"; }',
    }),
  );
  expect((await exportsOf(pinned)).value).toEqual(["Failure", "Failure"]);
  expect(bundleOf(pinned).code).not.toContain("never bundled");
});

test("zod's usual import is tree-shaken, and the same words in a prompt are left alone", async () => {
  const line = 'import { z } from "zod";';
  const p = project({
    "agent.ts": `// Uses \`zod\`.\n${line}\nimport text from "./text.ts"; export const value = [z.string().parse("a"), text];`,
    "text.ts": `export default \`\n${line}\`;`,
  });
  p.linkPackages();
  const pinned = await pin(p);
  expect((await exportsOf(pinned)).value).toEqual(["a", `\n${line}`]);
  expect(bundleOf(pinned).code).not.toContain("locales/fr.js");
});

test.each([
  ["a syntax error", "\nconst = 1;", /^lib\/x\.ts:2:7: Expected identifier/],
  ["a missing file", 'import "./gone.ts";', /^lib\/x\.ts:1:8: Could not resolve "\.\/gone\.ts"/],
  ["a missing package", 'import "@a/b/c";', /^lib\/x\.ts:1:8: .*chidori add @a\/b`/],
  ["an unknown built-in", 'import "node:sqlite";', /^lib\/x\.ts:1:8: .*node:sqlite.*built-in/],
  ["a native addon", 'import "./addon.node";', /^lib\/x\.ts:1:8: Native addons/],
  ["the API under the package's name", 'import { run } from "chidori"; run();', /^lib\/x\.ts:1:\d+: .*"chidori:agent"/],
  ["the API under a scoped name", 'import { run } from "@1kbirds/chidori"; run();', /"chidori:agent"/],
  ["a value that the API lacks", 'import { http } from "chidori:agent"; http();', /^lib\/x\.ts:1:10: .*"http"/],
])("%s is one line that says where", async (_, source, message) => {
  const p = project({ "agent.ts": 'import "./lib/x.ts";', "lib/x.ts": source, "lib/addon.node": "\0" });
  const error = await pin(p).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "COMPILE_FAILED", message: expect.stringMatching(message) });
  expect(error.message).not.toContain("\n");
});

test("a missing entry, or a directory in its place, is not found", async () => {
  const p = project({ "dir/x.ts": "" });
  for (const file of ["agent.ts", "dir", "dir/x.ts/y.ts"])
    await expect(pin(p, file)).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("an entry point is `run`, imported or global, or an export named agent", async () => {
  const valid = {
    "imported.ts": agent("return 1;"),
    "global.ts": "run(() => 1);",
    "renamed.ts": 'import * as api from "chidori:agent"; api.run(() => 1);',
    "indirect.ts": 'import "./imported.ts";',
    "exported.ts": "export async function agent() {}",
    "common.cjs": "module.exports = { agent() {} };",
  };
  const invalid = {
    "empty.ts": "",
    "unused.ts": 'import { chidori, run } from "chidori:agent"; chidori.log("x"); // run(handler)',
    "own.ts": "function run() {}\nrun(); export default run;",
  };
  const p = project({ ...valid, ...invalid });
  for (const file of Object.keys(valid)) requireEntryPoint(await pin(p, file));
  for (const file of Object.keys(invalid)) {
    await expect(pin(p, file).then(requireEntryPoint)).rejects.toThrow(`${file}: did not call run(...)`);
  }
});

test("a bundle that changes a built-in is marked, and common packages are not", async () => {
  const marked = async (source) => {
    const p = project({ "agent.ts": source });
    p.linkPackages();
    return bundleOf(await pin(p)).patchesBuiltins;
  };
  for (const source of [
    "Array.prototype.last = function () {};",
    "(BigInt.prototype as any).toJSON ??= () => 1;",
    'Object.defineProperty(String.prototype, "x", {});',
    "const proto = Map.prototype; proto.x = 1;",
    "Math.random = () => 4;",
  ]) {
    expect(await marked(source), source).toBe(true);
  }
  expect(await marked("export const same = Array.prototype.map === [].map; Object.assign({}, Math);")).toBe(false);
  for (const name of ["zod", "zod3", "valibot", "lodash-es", "date-fns", "yaml"]) {
    expect(await marked(`export * as all from "${name}";`), name).toBe(false);
  }
});

test("data is imported only from the project's visible files, and foreign code is never quoted", async () => {
  const importing = (path, attributes = "") => agent("return value;", `import value from "${path}" ${attributes};`);
  const modules = {
    visible: importing("./data.json"),
    code: importing("../outside/lib.ts"),
    foreign: importing("../outside/key.json"),
    bare: importing("../outside/token"),
    asText: importing("../outside/lib.ts", 'with { type: "text" }'),
    hidden: importing("./.config/key.json"),
    broken: importing("../outside/broken.ts"),
  };
  const p = project({
    ...Object.fromEntries(Object.entries(modules).map(([name, text]) => [`app/${name}.ts`, text])),
    "app/agent.ts":
      agent(`const tried = ${JSON.stringify(Object.keys(modules))}.map((name) => chidori.callAgent(name + ".ts"));
      return Promise.all(tried.map((call) => call.catch((error) => error.message)));`),
    "app/data.json": "1",
    "app/.config/key.json": '"hunter2"',
    "outside/lib.ts": "export default 2; // hunter2",
    "outside/key.json": '"hunter2"',
    "outside/token": "hunter2",
    "outside/broken.ts": "key hunter2",
  });
  const results = await p.json(["run", "agent.ts"], { cwd: p.path("app") });
  const refusal = expect.stringContaining("a data file must be inside the project");
  expect(results).toEqual([
    1,
    2,
    ...Array(4).fill(refusal),
    expect.stringMatching(/broken.ts:1:5: .*does not compile/),
  ]);
  expect(JSON.stringify(results)).not.toContain("hunter2");
});
