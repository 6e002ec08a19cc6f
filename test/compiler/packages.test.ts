import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";

test("well-known packages load and work in an agent", async () => {
  const p = project({
    "agent.ts": agent(
      `return {
        zod4: [z.object({ n: z.coerce.number(), url: z.url() }).parse({ n: "1", url: "https://a.example/" }), z.string().safeParse(1).error.issues[0].code],
        zod3: [z3.object({ n: z3.number().default(2) }).parse({}), z3.string().safeParse(1).error.name],
        valibot: v.safeParse(v.pipe(v.string(), v.email()), "no").issues[0].type,
        yaml: [YAML.parse("a: [1, {b: é}]"), YAML.stringify({ a: [1] })],
        lodash: [groupBy([1, 2, 3], (n) => n % 2), cloneDeep({ a: [1] }), template("hi <%= n %>")({ n: 1 })],
        dates: format(addDays(new Date("2024-02-28T23:30:00Z"), 1), "yyyy-MM-dd HH:mm"),
        toml: [parseToml("[a]\\nb = 1"), fastToml.parse("c = 2")],
        ms: ms("2s"),
      };`,
      `import { z } from "zod"; import { z as z3 } from "zod3"; import * as v from "valibot"; import YAML from "yaml";
       import { cloneDeep, groupBy, template } from "lodash-es"; import { addDays, format } from "date-fns";
       import { parse as parseToml } from "smol-toml"; import fastToml from "fast-toml"; import ms from "ms";`,
    ),
  });
  p.linkPackages();
  expect(await p.json(["run", "agent.ts"])).toEqual({
    zod4: [{ n: 1, url: "https://a.example/" }, "invalid_type"],
    zod3: [{ n: 2 }, "ZodError"],
    valibot: "email",
    yaml: [{ a: [1, { b: "é" }] }, "a:\n  - 1\n"],
    lodash: [{ 0: [2], 1: [1, 3] }, { a: [1] }, "hi 1"],
    dates: "2024-02-29 23:30",
    toml: [{ a: { b: 1 } }, { c: 2 }],
    ms: 2000,
  });
});

test("a CommonJS package may rely on sloppy mode", async () => {
  const p = project({
    "agent.ts": agent("return [old(), typeof total];", 'import old from "old";'),
    "node_modules/old/index.js": `var parts = require("./parts");
      try { require("absent"); } catch (error) { parts.push("optional"); }
      module.exports = function () { total = 0; for (key in [5, 6]) total += Number(key); return parts.concat(total); };`,
    "node_modules/old/parts.js": `with ({ mode: 010 }) module.exports = [mode, require("./callee")];`,
    "node_modules/old/callee.js": "module.exports = (function (n) { return n ? n * arguments.callee(n - 1) : 1; })(3);",
  });
  expect(await p.json(["run", "agent.ts"])).toEqual([[8, 6, "optional", 1], "number"]);
});

test("AsyncLocalStorage follows awaits and timers, and says when it cannot", async () => {
  const head = 'import { AsyncLocalStorage } from "node:async_hooks"; const storage = new AsyncLocalStorage();';
  const body = `const task = (id, ms) => storage.run(id, async () => {
      await chidori.memory.get("key");
      const inTimer = await new Promise((resolve) => setTimeout(() => resolve(storage.getStore()), ms));
      for await (const _ of (async function* () { yield 1; })());
      return [inTimer, storage.getStore()];
    });
    return [await Promise.all([task("a", 5), task("b", 1)]), storage.getStore() ?? null];`;
  const p = project({ "agent.ts": agent(body, head), "top.ts": agent(body, `${head} await null;`) });
  expect(await p.json(["run", "agent.ts"])).toEqual([
    [
      ["a", "a"],
      ["b", "b"],
    ],
    null,
  ]);
  expect((await p.cli(["run", "top.ts"])).stderr).toMatch(/top-level await.*not supported/);
});
