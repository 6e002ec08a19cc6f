import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { guestEnv, Secrets } from "../../src/effects/secrets.ts";
import { agent, project } from "../support/project.ts";
import { LOOPBACK, redirect, upstream } from "../support/upstream.ts";
import { contentsOf, FAILURE } from "./support.ts";

const TOKEN = "__CHIDORI_SECRET__token__";
const holding = (value, more = {}) =>
  Secrets.fromEnv({ CHIDORI_SECRET_ENV: JSON.stringify({ [TOKEN]: { key: "TOKEN", value, ...more } }) });

test("a value goes only to the hosts that it names", () => {
  const secrets = holding("v$&", { allowedHosts: ["API.test", "*.corp.test"] });
  for (const host of ["api.test", "a.corp.test", "a.b.corp.test"])
    expect(secrets.fill(`<${TOKEN}>`, host)).toBe("<v$&>");
  for (const host of ["corp.test", "evilcorp.test", "a.api.test", "api.test.evil.test"]) {
    expect(() => secrets.fill(TOKEN, host)).toThrow(`TOKEN is not allowed for host ${host}`);
  }
  expect(() => holding("v").fill(TOKEN, "api.test")).toThrow("not allowed");
  expect(holding("v", { allowAnyHost: true }).fill(TOKEN, "api.test")).toBe("v");
  expect(() => secrets.fill("__CHIDORI_SECRET__other__", "api.test")).toThrow("unknown secret");
});

test("a value is scrubbed in its common encodings, wherever it stands in them", async () => {
  const encodings = [
    String,
    JSON.stringify,
    encodeURIComponent,
    (text) => String(new URLSearchParams({ text })),
    ...["base64", "base64url", "hex"].map((name) => (text) => Buffer.from(text).toString(name)),
  ];
  const value = fc.string({ minLength: 10, unit: "grapheme" });
  const property = fc.property(value, fc.string(), fc.string(), (secret, before, after) => {
    const secrets = holding(secret);
    for (const encode of encodings) {
      const scrubbed = secrets.redact(encode(before + secret + after));
      expect(scrubbed).toContain("[REDACTED:TOKEN]");
      expect(secrets.redact(scrubbed)).toBe(scrubbed);
    }
  });
  await fc.assert(property, { seed: 7 });
});

test("a reload replaces the manifest's secrets, and the old values stay scrubbed", () => {
  const secrets = holding("fixed", { allowAnyHost: true });
  secrets.declare([{ key: "OLD", value: "old-value", allowedHosts: ["api.test"] }]);
  const { OLD } = secrets.agentEnv();
  secrets.declare([{ key: "NEW", value: "new-value", allowedHosts: ["api.test"] }]);
  const env = guestEnv({ CHIDORI_AGENT_ENV: '{"MODE":"test","N":1}', HOME: "/home" }, secrets);
  expect(env).toEqual({ MODE: "test", N: "1", NEW: "__CHIDORI_SECRET__NEW__" });
  expect(secrets.fill(`${env.NEW} ${TOKEN}`, "api.test")).toBe("new-value fixed");
  expect(() => secrets.fill(OLD, "api.test")).toThrow("unknown secret");
  expect(secrets.redact("old-value")).toBe("[REDACTED:OLD]");
});

test.each([
  `{"${TOKEN}":{"key":"K","value":hunter2}}`,
  "hunter2",
  '{"hunter2":{}}',
  `{"${TOKEN}":"hunter2"}`,
  `{"${TOKEN}":{"key":"K","value":"hunter2","allowedHosts":"api.test"}}`,
  `{"${TOKEN}":{"key":"K","value":"hunter2","hosts":[]}}`,
])("%s is refused without being quoted", (CHIDORI_SECRET_ENV) => {
  expect(() => Secrets.fromEnv({ CHIDORI_SECRET_ENV })).toThrow(/^(?!.*hunter2).*CHIDORI_SECRET_ENV/s);
});

test("a secret reaches its host, and nothing that the run sees, stores or prints", async () => {
  const core = "Zq81mXw4Tr";
  const value = `${core}/"&+ x`;
  const server = await upstream({
    "/binary": (_, response) => response.end(Buffer.concat([Buffer.from([255]), Buffer.from(value)])),
    "/zipped": (_, response) =>
      response.writeHead(500, value, { "content-encoding": "gzip", "x-echo": value }).end(gzipSync(value)),
    "/moved": redirect(307, "/elsewhere"),
    "/broken": redirect(302, `http://[${value}`),
  });
  const hook = "__CHIDORI_SECRET__hook__";
  const body = `
    const { TOKEN, HOOK } = process.env, base = "${server.url}";
    const post = async (url, body) => (await fetch(url, { method: "POST", body, headers: { authorization: "Bearer " + TOKEN } })).text();
    const zipped = await fetch(base + "/zipped");
    const seen = [
      await post(base + "/json/" + TOKEN + "?key=" + TOKEN, { key: TOKEN }),
      await post(base + "/form", new URLSearchParams({ key: TOKEN })),
      await post(base + "/bytes", new TextEncoder().encode(TOKEN)),
      await post(HOOK, "ping"),
      await post(base + "/binary"),
      [zipped.statusText, zipped.headers.get("x-echo"), await zipped.text()].join(),
      await failure(fetch(base + "/broken")),
      await chidori.workspace.read("key.txt"),
    ];
    console.log(seen);
    await chidori.log("seen", { seen });
    return { seen, moved: (await fetch(base + "/moved?" + TOKEN)).status, refused: await failure(post("http://localhost:${server.port}/refused")) };`;
  const app = project(
    { "agent.ts": agent(body, FAILURE), "key.txt": value },
    {
      ...LOOPBACK,
      CHIDORI_AGENT_ENV: JSON.stringify({ TOKEN, HOOK: hook }),
      CHIDORI_SECRET_ENV: JSON.stringify({
        [TOKEN]: { key: "TOKEN", value, allowedHosts: ["127.0.0.1"] },
        [hook]: { key: "HOOK", value: `${server.url}/hooks/T0-private-path`, allowedHosts: ["127.0.0.1"] },
      }),
    },
  );
  const { stdout, stderr, runId } = await app.cli(["run", "agent.ts", "--trusted", "--trace", "-v"]);
  const output = JSON.parse(stdout || "null");
  expect(output, stderr).toMatchObject({
    moved: 307,
    refused: expect.stringContaining("not allowed for host localhost"),
  });
  for (const text of output.seen) expect(text).toContain("[REDACTED:TOKEN]");

  const [, json, form, bytes, hooked] = server.requests;
  expect(decodeURIComponent(json.path)).toBe(`/json/${value}`);
  expect(new URL(json.url, server.url).searchParams.get("key")).toBe(value);
  expect([json.headers.authorization, JSON.parse(json.body).key]).toEqual([`Bearer ${value}`, value]);
  expect([new URLSearchParams(form.body).get("key"), bytes.body, hooked.path]).toEqual([
    value,
    value,
    "/hooks/T0-private-path",
  ]);
  expect([...server.to("/elsewhere"), ...server.to("/refused")]).toEqual([]);

  const trace = await app.cli(["trace", runId]);
  const everything = [stdout, stderr, trace.stdout, contentsOf(app.path(".chidori"))].join();
  expect(everything.includes(core)).toBe(false);
  expect(everything.includes("T0-private-path")).toBe(false);
});
