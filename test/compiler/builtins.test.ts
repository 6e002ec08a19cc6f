import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { BUILTINS } from "../../src/guest/node/support/names.ts";
import { agent, project } from "../support/project.ts";
import { expectLikeNode } from "./like-node.ts";

const importing = (names) =>
  names
    .split(" ")
    .map((name) => `import ${name.replace("/", "_")} from "node:${name}";`)
    .join("\n");

test("the common modules behave as in Node", () =>
  expectLikeNode(
    `${importing("assert assert/strict buffer crypto events path path/posix querystring string_decoder timers timers/promises url util util/types")}
     import { EventEmitter, once } from "events"; import { createHash } from "crypto"; import * as named from "path";`,
    [
      '[buffer.Buffer === Buffer, Buffer.from("é😀").toString("hex"), Buffer.concat([Buffer.from("6162", "hex"), Buffer.alloc(1, 99)]).slice(1).toString(), Buffer.from([1, 2]).readUInt16BE(), Buffer.from("abc").indexOf("c")]',
      '[Buffer.from([251, 255]).toString("base64url"), [...Buffer.from("-_8", "base64url")], Buffer.from("base64url").length, buffer.isUtf8(Buffer.from([255])), Buffer.from("a")]',
      '[path.join("a", "../b", "c.ts"), path.parse("/a/b.c"), path_posix.relative("/a/b", "/a/c"), named.resolve("/x", "y"), path.win32.sep]',
      '[util.format("%s %d %j %o", "a", 1, { b: 2 }, [1]), util.inspect(new Map([[1, { a: new Set([2n]) }]])), util.isDeepStrictEqual([new Set([1])], [new Set([1])]), util.isDeepStrictEqual([1], ["1"]), util_types.isDate(new Date()), util.types.isUint8Array(Buffer.alloc(0))]',
      "util.promisify((a, done) => done(null, a + 1))(1)",
      '(() => { function Old() { EventEmitter.call(this); } util.inherits(Old, events); const old = new Old(); const heard = once(old, "x"); old.emit("x", 1, 2); return heard; })()',
      '(async () => { const e = new EventEmitter(); const all = events.on(e, "x"); e.emit("x", 1); for await (const args of all) return args; })()',
      '!new EventEmitter().emit("error", new RangeError())',
      '[url.parse("http://a.example:1/b?c=1", true).query, url.resolve("http://a.example/b/c", "../d"), url.fileURLToPath("file:///a%20b"), url.pathToFileURL("/a b").href, url.URL === URL]',
      '[querystring.parse("a=1&a=2&b=%C3%A9"), querystring.stringify({ a: [1, 2], b: "é " })]',
      '((d) => [d.write(Buffer.from([0xc3])), d.end(Buffer.from([0xa9]))])(new string_decoder.StringDecoder("utf8"))',
      "[assert(1), assert.deepEqual([1], ['1']), assert.throws(() => JSON.parse(''), SyntaxError), await assert.rejects(Promise.reject(1))]",
      "!assert.deepStrictEqual({ a: [1] }, { a: [2] })",
      '!assert_strict.equal(1, "1")',
      '["sha1", "sha256", "sha512"].map((name) => [createHash(name).update("é").update("00", "hex").copy().digest("base64url"), crypto.createHmac(name, "key").update(Buffer.from("a")).digest("hex")])',
      "[crypto.randomBytes(5).length, crypto.randomUUID().length, crypto.randomInt(3, 4), crypto.randomFillSync(Buffer.alloc(20), 4).readUInt32BE(), crypto.getRandomValues(new Uint8Array(16)).some(Boolean), crypto.subtle === crypto.webcrypto.subtle]",
      "[await timers_promises.setTimeout(1, 'v'), await timers_promises.setImmediate(2), await new Promise((r) => timers.setTimeout(r, 1, 3))]",
      "!timers_promises.setTimeout(60_000, 0, { signal: AbortSignal.timeout(1) })",
    ],
  ));

test("streams, zlib and the rare modules behave as in Node", () =>
  expectLikeNode(
    importing(
      "async_hooks console constants diagnostics_channel domain module net os perf_hooks process punycode stream stream/consumers stream/promises stream/web sys tty worker_threads zlib",
    ),
    [
      'stream_consumers.text(stream.Readable.from(["a", "é"]).pipe(new stream.Transform({ transform: (chunk, _, done) => done(null, String(chunk).toUpperCase()) })))',
      "!stream_promises.pipeline(stream.Readable.from(['a']), new stream.Writable({ write: (_, __, done) => done(new RangeError()) }))",
      "stream_consumers.json(new stream_web.ReadableStream({ start(c) { c.enqueue('[1]'); c.close(); } }).pipeThrough(new stream_web.TransformStream()))",
      `[zlib.gunzipSync(Buffer.from("${gzipSync("é").toString("hex")}", "hex")).toString(), zlib.inflateSync(zlib.deflateSync("a".repeat(99_999))).length]`,
      'stream_consumers.text(stream.Readable.from(["a", "b"]).pipe(zlib.createGzip()).pipe(zlib.createGunzip()))',
      '!zlib.gunzipSync(Buffer.from("not gzip"))',
      "((s) => [s.run(1, () => [s.run(2, () => s.getStore()), s.getStore()]), s.getStore()])(new async_hooks.AsyncLocalStorage())",
      'new Promise((r) => { diagnostics_channel.subscribe("c", r); diagnostics_channel.channel("c").publish(1); })',
      '["1.2.3.4", "::1", "::ffff:1.2.3.4", "1.2.3", "256.0.0.1", "a"].map(net.isIP)',
      '[module.isBuiltin("node:fs"), module.isBuiltin("test"), module.builtinModules.includes("path"), punycode.toASCII("bücher.example"), sys.format("%d", 1)]',
      "[os.EOL, os.constants.signals.SIGINT, constants.ENOENT, tty.isatty(99), worker_threads.isMainThread, typeof perf_hooks.performance.now(), typeof domain.create().run]",
      "[process === globalThis.process, console === globalThis.console]",
    ],
  ));

test("the virtual filesystem behaves as a real one", () =>
  expectLikeNode(`${importing("fs fs/promises")} import { readFileSync } from "fs";`, [
    '[typeof fs.mkdirSync("d/e", { recursive: true }), fs.mkdirSync("d", { recursive: true }), fs.writeFileSync("d/b", "é"), fs.writeFileSync("d/a", "00ff", "hex"), fs.readdirSync("d")]',
    '[fs.appendFileSync("d/b", "1"), fs.appendFileSync("./d/e/../b", "2"), readFileSync("d/b", "utf8"), readFileSync("d/a"), fs.existsSync("d/a"), fs.existsSync("d/z"), fs.existsSync("")]',
    '((b) => (fs.writeFileSync("c", b), b.fill(0), readFileSync("c").fill(0), readFileSync("c", { encoding: "hex" })))(Buffer.from([1]))',
    '[fs.statSync("d/b").size, fs.lstatSync("d").isDirectory(), fs.statSync("z", { throwIfNoEntry: false }), fs.realpathSync("d/e/..").endsWith("/d"), fs.readdirSync("d", { withFileTypes: true }).map((e) => [e.name, e.isFile()])]',
    '[await fs_promises.rename("d", "m"), await fs.promises.copyFile("m/b", "m/e/f"), await fs_promises.readdir("m", { recursive: true }), await fs_promises.readFile("m/e/f", "utf8")]',
    'new Promise((resolve) => fs.readFile("z", (error) => resolve(error.code)))',
    ...`readFileSync("z") readFileSync("m") readFileSync("c/x") writeFileSync("z/x","") writeFileSync("m","") writeFileSync("c","",{flag:"wx"})
      writeFileSync("n",1) mkdirSync("m") mkdirSync("z/x") mkdirSync("c/x/y",{recursive:true}) readdirSync("c") rmdirSync("m") rmSync("z") unlinkSync("z")
      renameSync("m","m/e/in") renameSync("c","m") renameSync("z","y") promises.stat("z") promises.access("z")`
      .split(/\s+/)
      .map((call) => `!fs.${call}`),
    '[fs.rmSync("z", { force: true }), fs.unlinkSync("m/e/f"), fs.rmdirSync("m/e"), fs.rmSync("m", { recursive: true }), fs.existsSync("m/a")]',
  ]));

test("every built-in imports, and what is missing says so only when called", async () => {
  const p = project({
    "agent.ts": agent(
      `const calls = [() => exec("ls"), () => new Extended(), () => dns.promises.lookup("a"), () => createServer(), () => fs.watch("/"),
        () => createHook({}), () => require(input.name ?? "x")];
       return calls.map((call) => { try { call(); } catch (error) { return error.message; } });`,
      `${BUILTINS.map((name) => `import "node:${name}";`).join("")}
       import { exec } from "child_process"; import * as tls from "tls"; import dns from "dns"; import { createServer } from "http";
       import fs from "fs"; import { createHook } from "async_hooks";
       class Extended extends tls.TLSSocket {}`,
    ),
  });
  expect(await p.json(["run", "agent.ts"])).toEqual(Array(7).fill(expect.stringContaining("not supported")));
});

test("files are seeded, shared with a sub-agent, copied to a branch, closed to steps, and replayed", async () => {
  const fs = 'import fs from "node:fs"; import { randomBytes } from "node:crypto";';
  const p = project({
    "agent.ts": agent(
      `fs.writeFileSync("/../log", fs.readFileSync("/in/seed.txt"));
       await chidori.callAgent("child.ts");
       const [branch] = await chidori.branch([{ source: "child.ts" }]);
       const step = await chidori.step("write", () => fs.writeFileSync("/x", "")).catch((error) => error.message);
       return { log: fs.readFileSync("/log", "utf8"), branch: branch.output, step, all: fs.readdirSync("/"), random: randomBytes(8).toString("hex") };`,
      fs,
    ),
    "child.ts": agent('fs.appendFileSync("/log", "+"); return fs.readFileSync("/log", "utf8");', fs),
  });
  const { stdout, stderr, runId } = await p.cli(["run", "agent.ts"], {
    env: { CHIDORI_VFS_SEED: '{"in/seed.txt": "é"}' },
  });
  expect(JSON.parse(stdout || "null"), stderr).toMatchObject({
    log: "é+",
    branch: "é++",
    step: expect.stringContaining("not allowed inside chidori.step"),
    all: ["in", "log"],
  });
  expect(await p.cli(["verify", "agent.ts", runId])).toMatchObject({ code: 0 });
});

test("the http client goes through the same gate as fetch", async () => {
  let requests = 0;
  const server = createServer(async (request, response) => {
    requests++;
    const echo = `${request.method} ${request.url} ${request.headers["x-a"]} ${await text(request)}`;
    response.writeHead(201, { "content-encoding": "gzip", "x-b": "2" }).end(gzipSync(echo));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address();

  const p = project(
    {
      "agent.ts": agent(
        `const outcome = (request) => new Promise((resolve) => request
           .on("error", (error) => resolve(error.message))
           .on("response", async (r) => resolve([r.statusCode, r.headers["x-b"], r.headers["content-encoding"], await text(r)])));
         const post = http.request({ host: "127.0.0.1", port: ${port}, path: "/p?q", method: "post", headers: { "X-A": 1 } });
         post.write("é");
         return [await outcome(post.end("!")), await outcome(http.get("http://127.0.0.1:${port}/g"))];`,
        'import http from "node:http"; import { text } from "node:stream/consumers";',
      ),
    },
    { CHIDORI_HTTP_ALLOW_HOSTS: "127.0.0.1" },
  );
  expect(await p.json(["run", "agent.ts", "--untrusted"])).toEqual(
    Array(2).fill(expect.stringContaining("`http` denied")),
  );
  expect(requests).toBe(0);
  expect(await p.json(["run", "agent.ts", "--trusted"])).toEqual([
    [201, "2", null, "POST /p?q 1 é!"],
    [201, "2", null, "GET /g undefined "],
  ]);
});
