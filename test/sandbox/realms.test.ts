import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { compile, complete, fileSandbox, newRun, output, START } from "./harness.ts";

// An executor must take none of these from its host.
Object.assign(process.env, { TZ: "Asia/Tokyo", LANG: "de_DE.UTF-8", LC_ALL: "de_DE.UTF-8", HOST_SECRET: "hunter2" });
const sandbox = fileSandbox();

/** The compiler's guess that a bundle changes built-ins, overruled. */
async function compileAs(patchesBuiltins, source) {
  const { program, objects } = await compile(source);
  const changed = Object.values(program.modules).map(({ bundle }) => [
    bundle,
    JSON.stringify({ ...JSON.parse(objects[bundle]), patchesBuiltins }),
  ]);
  return { program, objects: { ...objects, ...Object.fromEntries(changed) } };
}

/** Calls `visit` on every object that can be reached from the globals, or from a sample of what they make. */
const WALK = `
  const real = Function("return this")();
  const sites = () => { Error.prepareStackTrace = (_, sites) => sites; try { return new Error().stack; } finally { Error.prepareStackTrace = undefined; } };
  const segments = new Intl.Segmenter().segment("a");
  const params = new URL("https://example.com/?a=1").searchParams;
  const found = new Set([globalThis, real, eval("__chidori"), eval("arguments"), sites(), new Error(), new DOMException(),
    function* () {}, async function* () {}, async () => {}, [].keys(), [].keys().map(String), "".matchAll(/a/g), new Map().keys(),
    new Set().keys(), ""[Symbol.iterator](), Iterator.from({ next() {} }), segments, segments[Symbol.iterator](),
    new Intl.DateTimeFormat(), params, params.keys(), new Headers({ a: "b" }).keys(), new Response("a"), new Request("https://example.com"),
    new AbortController(), new Event("a"), new TextEncoder(), new TextDecoder(), Buffer.from("a"), Buffer.allocUnsafe(4), setTimeout(() => {}),
    chidori.context().user("a"), chidori.conversation(), defineTool({ name: "a", run() {} }), new WeakRef({}), Function("return arguments")(),
    await import_().catch((error) => error)]);
  function import_() { return eval('import("fs")'); }
  const add = (value) => Object(value) === value && found.add(value);
  for (const object of found) {
    add(Object.getPrototypeOf(object));
    for (let owner = object; owner; owner = Object.getPrototypeOf(owner)) {
      for (const key of Reflect.ownKeys(owner)) {
        const { value, get, set } = Object.getOwnPropertyDescriptor(owner, key);
        [value, get, set].forEach(add);
        if (get && found.size < 20000 && key !== "format") try { add(get.call(object)); } catch {}
      }
    }
  }`;

test("nothing that a run can reach carries a mark to the next run", async () => {
  const pinned = await compileAs(
    false,
    `${WALK}
     const has = (object) => { for (const type of [Map, Set]) try { return type.prototype.has.call(object, "mark"); } catch {} };
     const marked = [...found].filter((object) => Object.hasOwn(object, "mark_") || has(object));
     for (const object of found) {
       Reflect.defineProperty(object, "mark_", { value: 1 });
       try { Map.prototype.set.call(object, "mark", 1); } catch {}
       try { Set.prototype.add.call(object, "mark"); } catch {}
     }
     const shared = Object.isFrozen(Array.prototype);
     return { shared, reached: found.size, marked: marked.map((object) => String(object.name ?? Reflect.ownKeys(object).map(String))) };`,
  );
  // A slow round is moved to an executor of its own and shows nothing, so there are several.
  for (let round = 0; round < 5; round++) {
    const { end } = await newRun(sandbox, pinned).begin();
    expect(end).toMatchObject({ value: { shared: true, marked: [] } });
    expect(end.value.reached).toBeGreaterThan(1500);
  }
});

test("globals, module state and the realm's hidden state are private to a run", async () => {
  const pinned = await compileAs(false, {
    "agent.ts": agent(
      `const real = Function("return this")();
       const look = () => [typeof a, typeof b, typeof c, count, RegExp.$1, Error.stackTraceLimit, typeof new Error().stack,
         typeof console.extra, typeof URL, fetch.name];
       const before = look();
       globalThis.a = 1; real.b = 2; (0, eval)("c = 3"); count++; /(secret)/.test("secret");
       Error.stackTraceLimit = 1; Error.prepareStackTrace = () => 7; console.extra = 1; globalThis.URL = 1;
       globalThis.fetch = function mine() {};
       const after = look();
       await chidori.tool("wait");
       return { before, after, values: [a, b, c, Function("return a")()], shared: Object.isFrozen(Object.prototype) };`,
      "let count = 0;",
    ),
  });
  const runs = [newRun(sandbox, pinned), newRun(sandbox, pinned)];
  for (const run of runs) await run.begin();
  for (const run of runs) {
    expect((await run.finish()).value).toEqual({
      before: ["undefined", "undefined", "undefined", 0, "", 10, "string", "undefined", "function", "fetch"],
      after: ["number", "number", "number", 1, "secret", 1, "number", "number", "number", "mine"],
      values: [1, 2, 3, 1],
      shared: true,
    });
  }
});

test("ordinary overriding works on frozen built-ins", async () => {
  const pinned = await compileAs(
    false,
    `const error = new TypeError("a"); error.name = "Mine"; error.message = "b";
     const object = {}; object.toString = () => "text"; object.hasOwnProperty = 1;
     function Old() {} Old.prototype = Object.create(Error.prototype); Old.prototype.constructor = Old; Old.toString = () => "old";
     class Later extends Date {} class Fault extends Error {}
     const types = [new Later() instanceof Later, new Fault() instanceof Error, new Date().constructor === Date, Error("a") instanceof Error];
     return [String(error), String(object), String(Old), new Old().constructor === Old, types.every(Boolean), Object.isFrozen(Error)];`,
  );
  expect(await output(sandbox, pinned)).toEqual(["Mine: b", "text", "old", true, true, true]);
});

test.each([
  ["declared", true, "Array.prototype.sum = function () { return this[0] + this[1]; };"],
  [
    "missed",
    false,
    "Object.defineProperty(Object.getPrototypeOf([]), 'sum', { value() { return this[0] + this[1]; } });",
  ],
  ["missed and caught", false, "try { Object.prototype.valueOf = () => 3; } catch {} const sum = 0;"],
])("a program that changes built-ins gets its own: %s", async (_, declared, patch) => {
  const pinned = await compileAs(
    declared,
    `await chidori.tool("before");
     ${patch}
     const list = await chidori.tool("list");
     const error = await chidori.tool("fail").catch((e) => e);
     await new Promise((resolve) => setTimeout(resolve, 5));
     return [list.sum?.() ?? +list, error instanceof Error, input instanceof Object, Date.now() - ${START}, btoa("a")];`,
  );
  const answer = ({ args }) => (args.name === "fail" ? { error: "failed" } : { value: [1, 2] });
  expect(await output(sandbox, pinned, { answer })).toEqual([3, true, true, 35, "YQ=="]);
  expect(await output(sandbox, "return [typeof [].sum, typeof {}.valueOf()]")).toEqual(["undefined", "object"]);
});

test("a sub-agent's changes to built-ins stay with it, and it shares the run's files", async () => {
  const result = await output(sandbox, {
    "agent.ts": agent(
      `fs.writeFileSync("/a", "one"); return [await chidori.callAgent("child.ts", [1]), typeof [].first, fs.readFileSync("/b", "utf8")];`,
      'import fs from "node:fs";',
    ),
    "child.ts": agent(
      `fs.writeFileSync("/b", "two"); return [input.first(), fs.readFileSync("/a", "utf8")];`,
      'import fs from "node:fs"; Array.prototype.first = function () { return this[0]; };',
    ),
  });
  expect(result).toEqual([[1, "one"], "undefined", "two"]);
});

test.each([false, true])("time, zone, locale and collection do not depend on the host (own realm: %s)", async (own) => {
  const pinned = await compileAs(
    own,
    `// own realm: ${own}
     const year = new Intl.DateTimeFormat(undefined, { year: "numeric" });
     const wasm = await WebAssembly.instantiate(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]));
     const weak = new WeakRef({ kept: ${own} });
     await chidori.tool("wait");
     return [year.format(), year.formatToParts()[0].value, year.resolvedOptions().timeZone, year.resolvedOptions().locale,
       new Date().getHours(), Date().slice(0, 33), (1234.5).toLocaleString(), weak.deref().kept, typeof Atomics.waitAsync,
       wasm.instance instanceof WebAssembly.Instance];`,
  );
  const date = "Wed Jan 02 2030 03:04:05 GMT+0000";
  expect(await output(sandbox, pinned)).toEqual([
    "2030",
    "2030",
    "UTC",
    "en-US",
    3,
    date,
    "1,234.5",
    own,
    "undefined",
    true,
  ]);
});

test("a stack is the same live and replayed, so a program may record one", async () => {
  const run = await complete(
    sandbox,
    `await chidori.log("a", { stack: await chidori.step("s", () => { throw 1; }).catch((e) => e.stack) });
     await chidori.log("b", { stack: await chidori.tool("t").catch((e) => e.stack) });`,
    { answer: () => ({ error: "failed" }) },
  );
  expect(run.calls().at(-1).args.fields.stack).toMatch(/^Error: failed/);
  expect(JSON.stringify(run.calls())).not.toContain("prelude");
});

test("an unhandled rejection is a warning in its own run only", async () => {
  const careless = await compile(`Promise.reject(new Error("forgotten")); await chidori.tool("t"); return "careless";`);
  const careful = await compile(`await chidori.tool("t"); return "careful";`);
  const runs = [careful, careless, careful].map((pinned) => newRun(sandbox, pinned));
  await Promise.all(runs.map((run) => run.begin()));
  const ends = await Promise.all(runs.map((run) => run.finish()));
  expect(ends.map(({ value }) => value)).toEqual(["careful", "careless", "careful"]);
  expect(runs.map((run) => run.prints())).toEqual([
    [],
    [expect.stringMatching(/^Unhandled rejection: Error: forgotten\n +at .*agent\.ts:4:\d+\)?$/)],
    [],
  ]);
});

test("a program cannot reach the host's files, environment or network", async () => {
  const secret = project({ "secret.txt": "hunter2" }).path("secret.txt");
  let requests = 0;
  const server = createServer((_, response) => response.end(String(++requests)));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}/`;
  const source = agent(
    `const attempt = async (fn) => { try { return (await fn()) ?? null; } catch (error) { return "refused"; } };
     const failed = await fetch(input.url).catch((error) => error);
     const makers = [failed, input, chidori, chidori.log, console.log, setTimeout, process.env, eval("__chidori").scope];
     return {
       env: [process.env, ...makers.map((object) => object.constructor.constructor("return process.env")())],
       names: makers.map((object) => object.constructor.constructor("return [typeof require, typeof process.binding, typeof $0] + ''")()),
       reached: await Promise.all([
         () => fs.readFileSync(input.secret, "utf8"), () => execSync("true"), () => net.connect(input.url),
         () => eval('import("node:fs")'), () => process.exit(),
       ].map(attempt)),
     };`,
    `import fs from "node:fs"; import net from "node:net"; import { execSync } from "node:child_process";`,
  );
  const options = { input: { secret, url }, spec: { env: { GIVEN: "1" } }, answer: () => ({ error: "denied" }) };
  const run = await complete(sandbox, { "agent.ts": source }, options);
  expect(run.end.value).toEqual({
    env: Array(9).fill({ GIVEN: "1" }),
    names: Array(8).fill("undefined,undefined,undefined"),
    reached: Array(5).fill("refused"),
  });
  expect(run.calls().map(({ fn }) => fn)).toEqual(["http"]);
  expect(requests).toBe(0);
});

test("a program cannot record a gated call as done", async () => {
  const run = newRun(
    sandbox,
    await compile(`await eval("__chidori").scope.local("http", {}, () => ({ status: 200 }));`),
  );
  expect(await run.begin()).toMatchObject({ entries: [], end: { error: expect.stringContaining("malformed") } });
});

test("common packages load in the shared realm", async () => {
  const head = `import { z } from "zod"; import * as v from "valibot"; import { debounce, cloneDeep } from "lodash-es";
    import { format } from "date-fns"; import ms from "ms"; import { EventEmitter } from "node:events";
    import { Readable } from "node:stream"; import { inspect } from "node:util"; import { createHash } from "node:crypto";`;
  const body = `let text = ""; for await (const part of Readable.from(["a", "b"])) text += part;
    return [z.string().safeParse(1).success, v.is(v.number(), 1), await new Promise((done) => debounce(done, 20)(1)), cloneDeep([1]),
      format(new Date(), "yyyy"), ms("1s"), new EventEmitter().emit("a"), text, inspect({}), createHash("sha1").digest("hex").length,
      (await crypto.subtle.digest("SHA-256", new TextEncoder().encode("a"))).byteLength, Object.isFrozen(Object.prototype)];`;
  const result = await output(sandbox, { "agent.ts": agent(body, head) });
  expect(result).toEqual([false, true, 1, [1], "2030", 1000, false, "ab", "{}", 40, 32, true]);
});
