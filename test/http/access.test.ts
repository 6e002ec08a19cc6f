import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { get } from "node:https";
import { expect, test } from "vitest";
import { assertMayBind, parseAddress } from "../../src/api/access.ts";
import { agent, project } from "../support/project.ts";
import { anthropicServer } from "../support/providers.ts";
import { refusal, serve } from "../support/server.ts";

const FILES = { "agent.ts": agent("return input;") };
const corsHeaders = ({ headers }) => Object.keys(headers).filter((name) => name.startsWith("access-control"));

test("a host beyond loopback needs a key, or leave to go without", () => {
  for (const host of ["127.0.0.1", "127.8.0.1", "localhost", "::1"])
    expect(() => assertMayBind(host, {})).not.toThrow();
  for (const env of [{}, { CHIDORI_API_KEY: " , " }, { CHIDORI_ALLOW_UNAUTHENTICATED: "0" }]) {
    for (const host of ["0.0.0.0", "::", "127.0.0.1.example"])
      expect(() => assertMayBind(host, env)).toThrow("CHIDORI_API_KEY");
  }
  for (const env of [
    { CHIDORI_API_KEY: "k" },
    ...["1", "true", "on"].map((on) => ({ CHIDORI_ALLOW_UNAUTHENTICATED: on })),
  ]) {
    expect(() => assertMayBind("0.0.0.0", env)).not.toThrow();
  }
  expect(parseAddress("[::1]:80", {})).toEqual({ host: "::1", port: 80 });
  expect(parseAddress("80", { CHIDORI_HOST: "localhost" })).toEqual({ host: "localhost", port: 80 });
  expect(() => parseAddress("localhost:99999", {})).toThrow("[host:]port");
});

test("serve refuses to start on an open host, a bad file, a bad limit or a port in use", async () => {
  const app = project({ ...FILES, "broken.ts": "run(async () => {" });
  const refused = async (args, env, words) => {
    const { code, stderr } = await app.cli(["serve", "-p", "0", ...args], { env });
    expect([code, stderr]).toEqual([1, expect.stringContaining(words)]);
    expect(stderr).not.toMatch(/Listening|bug/);
  };
  await refused(["agent.ts"], { CHIDORI_HOST: "0.0.0.0" }, "CHIDORI_API_KEY");
  expect(existsSync(app.path(".chidori"))).toBe(false);
  await refused(["broken.ts"], {}, "broken.ts");
  await refused(["agent.ts"], { CHIDORI_MAX_CONCURRENT_SESSIONS: "many" }, "CHIDORI_MAX_CONCURRENT_SESSIONS");
  await refused(
    ["agent.ts", "-p", new URL((await anthropicServer()).env.ANTHROPIC_BASE_URL).port],
    {},
    "Cannot listen",
  );
});

test("with keys set, all but health, the dashboard's shell and OPTIONS needs one", async () => {
  const api = await serve(FILES, { CHIDORI_API_KEY: " first-key , second-key" });
  for (const path of ["/health", "/_chidori/", "/_chidori/app.js"]) expect((await api.get(path)).status).toBe(200);
  expect((await api.request("OPTIONS", "/sessions")).status).toBe(200);
  for (const path of ["/sessions", "/metrics", "/hook", "/_chidori/api/summary", "/agents/detached"]) {
    const answer = await api.get(path);
    expect(answer).toEqual(refusal(401, "bearer"));
    expect(answer.headers["www-authenticate"]).toBe("Bearer");
  }
  for (const authorization of [
    "Bearer ",
    "Bearer first",
    "Basic first-key",
    "first-key",
    "Bearer first-key,second-key",
  ]) {
    expect(await api.post("/sessions/stream", { input: 1 }, { authorization })).toEqual(refusal(401));
  }
  expect((await api.get("/sessions", { authorization: "bearer first-key", host: "app.example" })).status).toBe(200);

  const headers = { authorization: "Bearer second-key", "X-Copy": "key=first-key", "X-Plain": "kept" };
  const hidden = "[redacted by chidori]";
  expect((await api.get("/hook?token=first-key", headers)).body.event).toMatchObject({
    headers: { authorization: hidden, "x-copy": hidden, "x-plain": "kept" },
    query: { token: hidden },
  });
});

test("with no key, a web page cannot reach the server", async () => {
  const api = await serve(FILES);
  const foreign = [
    { host: "rebound.example" },
    { origin: "https://site.example" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { referer: "https://site.example/page" },
    { "sec-fetch-site": "cross-site" },
    { "sec-fetch-site": "same-site" },
  ];
  for (const headers of foreign) {
    expect(await api.post("/sessions", { input: 1 }, headers)).toEqual(refusal(403));
    expect(await api.get("/hook", headers)).toEqual(refusal(403));
  }
  const own = [
    { host: "localhost:1" },
    { host: "[::1]:1" },
    { host: "[::1]" },
    { origin: api.url },
    { "sec-fetch-site": "none" },
  ];
  for (const headers of own) expect((await api.get("/sessions", headers)).body).toEqual({ sessions: [] });
  expect((await api.get("/_chidori/", { "sec-fetch-site": "cross-site" })).status).toBe(200);

  const preflight = await api.request("OPTIONS", "/hook", undefined, { origin: "https://site.example" });
  expect([preflight.status, preflight.body, corsHeaders(preflight)]).toEqual([200, "", []]);
});

test("CORS admits the listed origins, or with a star all", async () => {
  const origin = "https://app.example";
  const listed = await serve(FILES, { CHIDORI_CORS_ORIGINS: `https://other.example, ${origin}` });
  const allowed = { "access-control-allow-origin": origin };
  expect(await listed.post("/sessions", { input: 1 }, { origin })).toMatchObject({ status: 201, headers: allowed });
  expect(await listed.get("/sessions/nobody", { origin })).toMatchObject({ status: 404, headers: allowed });
  expect(await listed.post("/sessions/stream", { input: 1 }, { origin })).toMatchObject({
    status: 200,
    headers: allowed,
  });
  const stranger = await listed.get("/sessions", { origin: "https://site.example" });
  expect([stranger.status, corsHeaders(stranger)]).toEqual([403, []]);
  const asking = { origin, "access-control-request-headers": "authorization, x-trace" };
  expect((await listed.request("OPTIONS", "/sessions", undefined, asking)).headers).toMatchObject({
    ...allowed,
    "access-control-allow-methods": "*",
    "access-control-allow-headers": "authorization, x-trace",
  });

  const open = await serve(FILES, { CHIDORI_CORS_ORIGINS: "*" });
  expect(await open.get("/sessions", { origin })).toMatchObject({
    status: 200,
    headers: { "access-control-allow-origin": "*" },
  });
});

test("only executing runs hold a slot, and a request that gets none is told to retry", async () => {
  const provider = await anthropicServer({ text: "late", hold: true });
  const source = `if (input.wait) await chidori.signal("go"); return input.think ? chidori.prompt("hi") : "quick";`;
  const limits = { CHIDORI_MAX_CONCURRENT_SESSIONS: "1", CHIDORI_ACQUIRE_TIMEOUT_MS: "50" };
  const api = await serve({ "agent.ts": agent(source) }, { ...provider.env, ...limits });
  const paused = await api.session({ wait: true });
  const stream = await api.stream({ input: { wait: true, think: true }, session_id: "s" });
  await stream.until("paused");
  expect((await api.session()).output).toBe("quick");

  await api.post("/sessions/s/signal", { name: "go" });
  await expect.poll(() => provider.requests.length).toBe(1);
  for (const path of ["/sessions", "/sessions/stream", "/hook", `/sessions/${paused.id}/signal`]) {
    const answer = await api.post(path, { input: {}, name: "go" });
    expect(answer).toEqual(refusal(503, "busy"));
    expect(answer).toMatchObject({ headers: { "retry-after": "1" }, body: { acquire_timeout_ms: 50 } });
  }
  expect((await api.post("/sessions/s/signal", { name: "note" })).status).toBe(202);
  expect((await api.view(paused.id)).status).toBe("paused");

  provider.release();
  await stream.ended;
  expect((await api.post(`/sessions/${paused.id}/signal`, { name: "go" })).body.output).toBe("quick");
});

test("requests over the limit wait their turn", async () => {
  let [inFlight, most] = [0, 0];
  const provider = await anthropicServer(async () => {
    most = Math.max(most, ++inFlight);
    await api.get("/health");
    inFlight--;
    return "ok";
  });
  const env = { ...provider.env, CHIDORI_MAX_CONCURRENT_SESSIONS: "2" };
  const api = await serve({ "agent.ts": agent("return chidori.prompt('hi');") }, env);
  const sessions = await Promise.all(Array.from({ length: 20 }, () => api.session()));
  expect(sessions.map(({ output }) => output)).toEqual(Array(20).fill("ok"));
  expect(most).toBeLessThanOrEqual(2);
});

test("chidorid serves the API over TLS", async () => {
  const app = project(FILES);
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"];
  execFileSync("openssl", ["req", "-x509", ...key, "-out", "cert.pem", ...subject], { cwd: app.dir, stdio: "ignore" });
  const { url } = await app.daemon(["--tls-cert", "cert.pem", "--tls-key", "key.pem"]);
  const response = await new Promise((resolve, reject) =>
    get(`${url}/health`, { ca: app.read("cert.pem"), agent: false }, resolve).on("error", reject),
  );
  expect([url.slice(0, 6), response.resume().statusCode]).toEqual(["https:", 200]);
});
