import { hash } from "node:crypto";
import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { project } from "../support/project.ts";

const CREDENTIALS = ".chidori/credentials.json";

/** Starts `model-login` against a stand-in that gives a key only for the right code and verifier. */
async function startLogin(files = {}) {
  let challenge: string;
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, "http://localhost");
    if (url.pathname === "/auth" && url.searchParams.get("code_challenge_method") === "S256") {
      challenge = url.searchParams.get("code_challenge");
      return response.writeHead(302, { location: `${url.searchParams.get("callback_url")}?code=granted` }).end();
    }
    const body = await json(request);
    const valid =
      url.pathname === "/api/v1/auth/keys" &&
      body.code === "granted" &&
      hash("sha256", body.code_verifier, "base64url") === challenge;
    response
      .writeHead(valid ? 200 : 403)
      .end(JSON.stringify(valid ? { key: "sk-or-new" } : { error: { message: "Invalid code" } }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());

  const p = project(files, { CHIDORI_OPENROUTER_URL: `http://127.0.0.1:${server.address().port}` });
  const login = p.start("chidori", ["model-login"]);
  await expect.poll(() => login.stderr).toMatch(/http:\S+\n/);
  const url = new URL(/http:\S+/.exec(login.stderr)[0]);
  return { p, url, callback: url.searchParams.get("callback_url"), done: login.done };
}

test("signing in saves the key for the owner alone, beside what was there, and never prints it", async () => {
  const { p, url, callback, done } = await startLogin({ [CREDENTIALS]: '{"other": 1, "openrouter_api_key": "old"}' });
  expect((await fetch(new URL("/callback?code=stray", callback))).status).toBe(404);
  expect(await (await fetch(url)).text()).toContain("Signed in");

  const { code, stdout, stderr } = await done;
  expect(code).toBe(0);
  expect(stdout + stderr).not.toContain("sk-or-new");
  expect(JSON.parse(p.read(CREDENTIALS))).toEqual({ other: 1, openrouter_api_key: "sk-or-new" });
  expect(statSync(p.path(CREDENTIALS)).mode & 0o777).toBe(0o600);
});

test.each([
  ["error=access_denied", "access_denied"],
  ["code=wrong", "HTTP 403: Invalid code"],
])("a sign-in that comes back with %s saves nothing", async (query, reason) => {
  const { p, callback, done } = await startLogin();
  expect(await (await fetch(`${callback}?${query}`)).text()).toContain("failed");
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
  expect(existsSync(p.path(CREDENTIALS))).toBe(false);
});
