import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:https";
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { Connections } from "../../src/effects/http/connections.ts";
import { AddressGuard } from "../../src/effects/http/guard.ts";
import { needs } from "../support/programs.ts";
import { agent, project } from "../support/project.ts";
import { LOOPBACK, redirect, upstream } from "../support/upstream.ts";
import { contentsOf, FAILURE, recordsOf } from "./support.ts";

const RUN = ["run", "agent.ts", "--trusted"];
const fetching = (server, body, env = LOOPBACK) =>
  project({ "agent.ts": agent(body, `const base = "${server.url}"; ${FAILURE}`) }, env);
const encoded = (encoding, bytes) => (_, response) =>
  response.writeHead(200, { "content-encoding": encoding }).end(bytes);

test("requests carry their method, headers and exact bytes", async () => {
  const server = await upstream();
  const app = fetching(
    server,
    `await fetch(base + "/get?q=é b");
     await fetch(new URL("/text", base), { method: "post", body: "héllo 🌍", headers: [["X-A", "1"], ["x-a", "2"], ["Host", "other"]] });
     await chidori.fetch(base + "/json", { method: "PUT", body: { a: [1] }, headers: { "Idempotency-Key": "mine", "User-Agent": "me" } });
     await fetch(base + "/form", { method: "POST", body: new URLSearchParams({ a: "b c&" }) });
     await fetch(base + "/bytes", { method: "POST", body: Uint8Array.from({ length: 258 }, (_, i) => i - 1).subarray(1, 257) });
     const request = new Request(base + "/request", { method: "PATCH", body: "one", headers: new Headers({ "x-b": "b" }) });
     await fetch(request.clone());
     await fetch(request, { method: "DELETE" });
     return request.bodyUsed;`,
  );
  expect(await app.json(RUN)).toBe(true);
  const [get, text, json, form, bytes, ...requests] = server.requests;
  expect(get).toMatchObject({
    url: "/get?q=%C3%A9%20b",
    headers: { "user-agent": expect.stringMatching(/^chidori\/\d/) },
  });
  expect(get.headers).not.toHaveProperty("idempotency-key");
  expect(text).toMatchObject({
    method: "POST",
    body: "héllo 🌍",
    headers: { "x-a": "1, 2", host: `127.0.0.1:${server.port}` },
  });
  expect(json).toMatchObject({
    body: '{"a":[1]}',
    headers: { "content-type": "application/json", "idempotency-key": "mine", "user-agent": "me" },
  });
  expect(form).toMatchObject({ body: "a=b+c%26", headers: { "content-type": expect.stringContaining("urlencoded") } });
  expect([...bytes.bytes]).toEqual([...Array(256).keys()]);
  expect(requests.map(({ method, body, headers }) => [method, body, headers["x-b"]])).toEqual([
    ["PATCH", "one", "b"],
    ["DELETE", "one", "b"],
  ]);
  expect(new Set([text, form, bytes].map(({ headers }) => headers["idempotency-key"])).size).toBe(3);
  expect(server.connections()).toBeLessThan(3);
});

test("responses keep their bytes and headers, and replay gives the same with no network", async () => {
  const server = await upstream({
    "/binary": (_, response) => response.end(Buffer.from([0, 255, 254, 128, 10])),
    "/marked": (_, response) => response.end('\uFEFF{"b":1,"a":"é"}'),
    "/teapot": (_, response) =>
      response.writeHead(418, "Short and stout", { "set-cookie": ["a=1", "b=2"], "X-Tea": "green" }).end("no"),
    "/gzip": encoded("gzip", gzipSync("zipped")),
    "/br": encoded("br", brotliCompressSync("zipped")),
    "/deflate": encoded("deflate", deflateSync("zipped")),
    "/raw": encoded("deflate", deflateRawSync("zipped")),
  });
  const app = fetching(
    server,
    `const bytes = async (response) => [...new Uint8Array(await response.arrayBuffer())];
     const marked = await fetch(base + "/marked");
     const teapot = await fetch(base + "/teapot");
     const streamed = [];
     for await (const chunk of teapot.clone().body) streamed.push(...chunk);
     return {
       binary: await bytes(await fetch(base + "/binary")),
       marked: [(await bytes(marked.clone())).slice(0, 4), await marked.json(), await failure(marked.text())],
       teapot: [teapot instanceof Response, teapot.status, teapot.statusText, teapot.ok, teapot.url, await teapot.text(), streamed],
       headers: [teapot.headers.get("x-tea"), teapot.headers.get("nope"), teapot.headers.getSetCookie()],
       decoded: await Promise.all(["gzip", "br", "deflate", "raw"].map(async (name) => (await fetch(base + "/" + name)).text())),
       date: (await (await fetch(base, { method: "POST", body: { at: new Date(0) } })).json()).body,
       head: await (await fetch(base + "/gzip", { method: "HEAD" })).text(),
       made: await Response.json({ a: 1 }, { status: 201 }).json(),
     };`,
  );
  const live = await app.cli(RUN);
  expect(JSON.parse(live.stdout || "null"), live.stderr).toEqual({
    binary: [0, 255, 254, 128, 10],
    marked: [[0xef, 0xbb, 0xbf, 123], { b: 1, a: "é" }, expect.stringMatching(/^TypeError: .*already been read/)],
    teapot: [true, 418, "Short and stout", false, `${server.url}/teapot`, "no", [110, 111]],
    headers: ["green", null, ["a=1", "b=2"]],
    decoded: ["zipped", "zipped", "zipped", "zipped"],
    date: '{"at":"1970-01-01T00:00:00.000Z"}',
    head: "",
    made: { a: 1 },
  });
  const count = server.requests.length;
  expect((await app.cli(["resume", "agent.ts", live.runId])).stdout).toBe(live.stdout);
  expect((await app.cli(["verify", "agent.ts", live.runId])).stdout).toMatch(/^verified:/);
  expect(server.requests).toHaveLength(count);
});

test("redirects follow the standard, and credentials stay with their origin and off the record", async () => {
  const other = await upstream({ "/away": (_, response) => response.end() });
  const server = await upstream({
    "/302": redirect(302, "/landed"),
    "/landed": (_, response) => response.end(),
    "/307": redirect(307, "landed"),
    "/away": redirect(308, `${other.url}/away`),
    "/loop": redirect(301, "/loop"),
    "/file": redirect(302, "file:///nothing"),
  });
  const app = fetching(
    server,
    `const token = atob("dG9rZW4tMTY4MQ==");
     const post = { method: "POST", body: "b", headers: { Authorization: token, Cookie: token, "X-Api-Key": token, "X-Kept": "k" } };
     const moved = await fetch(base + "/302", post);
     await fetch(base + "/307", post);
     await fetch(base + "/away", post);
     const manual = await fetch(base + "/302", { redirect: "manual" });
     return [moved.url, moved.redirected, manual.status, await failure(fetch(base + "/302", { redirect: "error" })),
       await failure(fetch(base + "/loop")), await failure(fetch(base + "/file"))];`,
  );
  const { stdout, stderr, runId } = await app.cli(RUN);
  expect(JSON.parse(stdout || "null"), stderr).toEqual([
    `${server.url}/landed`,
    true,
    302,
    expect.stringMatching(/^TypeError: fetch failed/),
    expect.stringMatching(/^TypeError: fetch failed: too many redirects/),
    expect.stringContaining("SSRF protection"),
  ]);
  expect(server.to("/loop")).toHaveLength(11);
  expect(server.to("/landed")).toMatchObject([
    { method: "GET", body: "", headers: { authorization: "token-1681" } },
    { method: "POST", body: "b", headers: { cookie: "token-1681", "x-api-key": "token-1681" } },
  ]);
  expect(other.requests).toMatchObject([{ body: "b", headers: { "x-kept": "k" } }]);
  expect(JSON.stringify(other.requests)).not.toContain("token-1681");
  expect(recordsOf(app, runId)[0].args.headers).toMatchObject({ authorization: "[redacted]", "x-kept": "k" });
  expect(contentsOf(app.path(".chidori")).includes("token-1681")).toBe(false);
});

test("a failed, oversized or malformed request rejects with its cause, and an aborted one is hung up", async () => {
  const server = await upstream({
    "/cut": (_, response) => response.writeHead(200, { "content-length": 9 }).write("abc", () => response.destroy()),
    "/huge": (_, response) => response.end(Buffer.alloc(33 * 2 ** 20)),
    "/bomb": encoded("gzip", gzipSync(Buffer.alloc(33 * 2 ** 20))),
    "/corrupt": encoded("gzip", "plain"),
    "/hang": () => {},
    "/hanging": (_, response) =>
      expect
        .poll(() => server.to("/hang"))
        .toHaveLength(1)
        .then(() => response.end()),
    "/hung-up": (_, response) =>
      expect
        .poll(() => server.to("/hang")[0].closed)
        .toBe(true)
        .then(() => response.end()),
  });
  const app = fetching(
    server,
    `const aborter = new AbortController();
     const hanging = failure(fetch(base + "/hang", { signal: aborter.signal }));
     await fetch(base + "/hanging");
     aborter.abort();
     await fetch(base + "/hung-up");
     return Promise.all([
       hanging,
       failure(fetch(base + "/never", { signal: aborter.signal })),
       ...["/cut", "/huge", "/bomb", "/corrupt"].map((path) => failure(fetch(base + path))),
       failure(fetch("/never")),
       failure(fetch(base + "/never", { body: "x" })),
       failure(fetch(base + "/never", { method: "CONNECT" })),
       failure(fetch(base + "/never", { headers: { a: "b\\r\\nc: d" } })),
     ]);`,
  );
  expect(await app.json(RUN)).toEqual(
    [
      /^AbortError/,
      /^AbortError/,
      /^TypeError: fetch failed/,
      /^TypeError: fetch failed: the response is too large: the limit is 32 MiB/,
      /^TypeError: fetch failed: the response is too large/,
      /^TypeError: fetch failed: the response is not valid gzip/,
      /^TypeError: fetch failed: "\/never" is not a valid absolute URL/,
      /^TypeError: A GET request cannot have a body/,
      /^TypeError: fetch failed: the method CONNECT/,
      /^TypeError: The a header/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(server.to("/never")).toEqual([]);
});

test("a server that stays silent is given up on", async () => {
  const server = await upstream({ "/head": () => {}, "/body": (_, response) => response.write("a") });
  const connections = new Connections(new AddressGuard("127.0.0.1", expect.unreachable), 100);
  onTestFinished(() => connections.close());
  for (const path of ["/head", "/body"]) {
    const request = { url: new URL(path, server.url), method: "GET", headers: {}, body: undefined };
    await expect(connections.exchange(request, new AbortController().signal)).rejects.toThrow(/Timeout/);
  }
});

test("the guard refuses loopback however it is spelt, even to a trusted run", async () => {
  const server = await upstream();
  const hosts = ["127.0.0.1", "localhost", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"];
  const body = `return Promise.all(${JSON.stringify(hosts)}.map((host) => failure(fetch("http://" + host + ":${server.port}"))));`;
  const { stdout, stderr } = await fetching(server, body, {}).cli(RUN);
  const refusal = /SSRF protection.*CHIDORI_HTTP_ALLOW_HOSTS/;
  expect(JSON.parse(stdout)).toEqual(hosts.map(() => expect.stringMatching(refusal)));
  expect(stderr).toMatch(refusal);
  expect(server.connections()).toBe(0);
});

test("an exempt host cannot redirect past the guard", async () => {
  const inner = await upstream();
  const server = await upstream({ "/": redirect(302, inner.url) });
  const body = `return failure(fetch("http://localhost:${server.port}/"));`;
  expect(await fetching(server, body, { CHIDORI_HTTP_ALLOW_HOSTS: "localhost" }).json(RUN)).toContain(
    "SSRF protection",
  );
  expect([server.requests.length, inner.connections()]).toEqual([1, 0]);
});

test("an https server must have a trusted certificate", async (context) => {
  const app = project(
    { "agent.ts": agent("return failure(fetch(input.url).then((r) => r.text()));", FAILURE) },
    LOOPBACK,
  );
  const request = `req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost`;
  execFileSync(needs(context, "openssl"), request.split(" "), { cwd: app.dir, stdio: "ignore" });
  const server = createServer({ key: app.read("key.pem"), cert: app.read("cert.pem") }, (_, response) =>
    response.end("secure"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const args = [...RUN, "-i", `url=https://localhost:${server.address().port}`];
  expect(await app.json(args)).toMatch(/^TypeError: fetch failed: self-signed certificate/);
  expect(await app.json(args, { env: { NODE_EXTRA_CA_CERTS: "cert.pem" } })).toEqual({ resolved: "secure" });
});
