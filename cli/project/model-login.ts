// OpenRouter's OAuth with PKCE: https://openrouter.ai/docs/guides/overview/auth/oauth
import { spawn } from "node:child_process";
import { hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { credentialsPath } from "../../src/effects/models/endpoints.ts";
import { ChidoriError, messageOf } from "../../src/errors.ts";
import { readJson } from "../../src/text.ts";
import { oneLine, say } from "../support/output.ts";

const SIGN_IN_TIMEOUT_MS = 10 * 60_000;
const EXCHANGE_TIMEOUT_MS = 30_000;
const AGAIN = "Run `chidori model-login` again.";

export async function modelLogin(): Promise<void> {
  const site = process.env.CHIDORI_OPENROUTER_URL || "https://openrouter.ai";
  const file = credentialsPath(homedir());
  // Read first, so that a damaged file is reported before a key is issued.
  const saved = existsSync(file) ? (readJson(file) as object) : {};
  const verifier = randomBytes(32).toString("base64url");
  // No other page or program knows this path, so none can end the sign-in.
  const callbackPath = `/callback/${randomBytes(16).toString("hex")}`;

  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = new URL("/auth", site);
  url.search = `${new URLSearchParams({
    callback_url: `http://localhost:${(server.address() as AddressInfo).port}${callbackPath}`,
    code_challenge: hash("sha256", verifier, "base64url"),
    code_challenge_method: "S256",
  })}`;
  say(`Sign in to OpenRouter in your browser:\n\n  ${url}\n`);
  if (process.stderr.isTTY) openBrowser(url.href);

  const { query, page } = await callback(server, callbackPath);
  let outcome = "Signed in. You can close this tab.";
  try {
    const code = query.get("code");
    if (!code)
      throw new ChidoriError(
        "INVALID",
        `OpenRouter did not sign you in (${oneLine(query.get("error") ?? "no code", 200)}).`,
        AGAIN,
      );
    saveOwnerOnly(file, { ...saved, openrouter_api_key: await exchange(site, code, verifier) });
    say(`Signed in. The key is in ${file}. Try \`chidori chat\`.`);
  } catch (error) {
    outcome = "Signing in failed. The reason is in your terminal.";
    throw error;
  } finally {
    server.close();
    const sent = page.closed || once(page, "close");
    page.writeHead(200, { "content-type": "text/plain; charset=utf-8" }).end(outcome);
    await sent;
  }
}

function callback(server: Server, path: string): Promise<{ query: URLSearchParams; page: ServerResponse }> {
  return new Promise((resolve, reject) => {
    const late = new ChidoriError("TIMED_OUT", "Nobody signed in within ten minutes.", AGAIN);
    setTimeout(reject, SIGN_IN_TIMEOUT_MS, late).unref();
    server.on("request", (request, page) => {
      const url = URL.parse(request.url ?? "", "http://localhost");
      if (url?.pathname === path) resolve({ query: url.searchParams, page });
      else page.writeHead(404).end();
    });
  });
}

async function exchange(site: string, code: string, verifier: string): Promise<string> {
  const response = await fetch(new URL("/api/v1/auth/keys", site), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ code, code_verifier: verifier, code_challenge_method: "S256" }),
    signal: AbortSignal.timeout(EXCHANGE_TIMEOUT_MS),
  }).catch((error: Error) => {
    throw new ChidoriError("UNAVAILABLE", `Cannot reach OpenRouter: ${messageOf(error.cause ?? error)}.`, AGAIN);
  });
  const reply = (await response.json().catch(() => null)) as { key?: unknown; error?: { message?: unknown } } | null;
  if (response.ok && typeof reply?.key === "string" && reply.key) return reply.key;
  const reason = oneLine(String(reply?.error?.message ?? "no key in its reply"), 200);
  throw new ChidoriError("INVALID", `OpenRouter gave no key (HTTP ${response.status}: ${reason}).`, AGAIN);
}

function saveOwnerOnly(file: string, credentials: object): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const draft = `${file}.${process.pid}.tmp`;
  writeFileSync(draft, `${JSON.stringify(credentials, null, 2)}\n`, { mode: 0o600, flush: true });
  renameSync(draft, file);
}

/** The address is printed as well, so it does not matter if this fails. */
function openBrowser(url: string): void {
  spawn(process.platform === "darwin" ? "open" : "xdg-open", [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
