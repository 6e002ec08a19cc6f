// From what the guest asked for to what goes on the wire.

import { isCredentialHeader } from "../../protocol/http.ts";
import { isObject, type Json } from "../../protocol/json.ts";
import { VERSION } from "../../version.ts";
import { MAX_CONTENT_BYTES, overLimit } from "../limits.ts";
import { PLACEHOLDER_PREFIX, type Secrets } from "../secrets.ts";
import type { Outgoing } from "./connections.ts";
import { GuardRefusal } from "./guard.ts";

const USER_AGENT = `chidori/${VERSION}`;
const METHOD = /^(?!(connect|trace|track)$)[\w!#$%&'*+.^`|~-]+$/i;
/** The connection's to set. A `Host` of the program's choosing would also get around the rules that name hosts. */
const CONNECTION_HEADERS = new Set([
  "host",
  "connection",
  "content-length",
  "transfer-encoding",
  "keep-alive",
  "upgrade",
  "expect",
]);

export interface Prepared extends Outgoing {
  /** The URL for the policy and the record, with placeholders where `url` has secrets. */
  shownUrl: string;
  hasSecrets: boolean;
}

/** Checks the guest's arguments, and adds default headers, credentials from `payload`, and secrets' values. */
export function prepare(args: Json, payload: Json | undefined, idempotencyKey: string, secrets: Secrets): Prepared {
  if (!isObject(args) || typeof args.url !== "string" || !isObject(args.headers)) throw new Error("malformed request");
  const { url, method } = args;
  if (typeof method !== "string" || !METHOD.test(method)) throw new Error(`the method ${method} is not supported`);

  const headers: Outgoing["headers"] = {
    accept: "*/*",
    "accept-encoding": "gzip, deflate, br",
    "user-agent": USER_AGENT,
  };
  if (method !== "GET" && method !== "HEAD") headers["idempotency-key"] = idempotencyKey;
  let hasSecrets = url.includes(PLACEHOLDER_PREFIX);
  for (const [given, value] of Object.entries(isObject(payload) ? { ...args.headers, ...payload } : args.headers)) {
    const name = given.toLowerCase();
    if (CONNECTION_HEADERS.has(name)) continue;
    headers[name] = String(value);
    hasSecrets ||= String(value).includes(PLACEHOLDER_PREFIX);
  }

  let body: Outgoing["body"];
  if (typeof args.body === "string") {
    body = args.encoding === "base64" ? Buffer.from(args.body, "base64") : args.body;
    if (Buffer.byteLength(body) > MAX_CONTENT_BYTES) throw new Error(overLimit("the request's body"));
    hasSecrets ||= body.includes(PLACEHOLDER_PREFIX);
  }

  if (hasSecrets) return withSecrets(url, { method, headers, body }, secrets);
  const parsed = parseUrl(url);
  return { url: parsed, shownUrl: parsed.href, method, headers, body, hasSecrets };
}

/** The request that a redirect asks for, as the Fetch standard has it. */
export function redirected(from: Prepared, status: number, location: string, secrets: Secrets): Prepared {
  const url = parseUrl(location, from.url);
  const becomesGet = status === 303 ? from.method !== "HEAD" : status < 303 && from.method === "POST";
  const isDropped = (name: string) =>
    (url.origin !== from.url.origin && isCredentialHeader(name)) ||
    (becomesGet && (name.startsWith("content-") || name === "idempotency-key"));
  const headers = Object.fromEntries(Object.entries(from.headers).filter(([name]) => !isDropped(name)));
  const next = { ...from, url, shownUrl: secrets.redact(url.href), headers };
  return becomesGet ? { ...next, method: "GET", body: undefined } : next;
}

function parseUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  if (!url) throw new Error(`${JSON.stringify(text.slice(0, 200))} is not a valid absolute URL`);
  if (url.protocol !== "http:" && url.protocol !== "https:") throw GuardRefusal.ofScheme(url.protocol);
  if (url.username || url.password) throw new Error("a URL cannot hold credentials; use the Authorization header");
  return url;
}

function withSecrets(urlText: string, request: Omit<Outgoing, "url">, secrets: Secrets): Prepared {
  const secretHost = secrets.hostOfSecretUrl(urlText);
  const shown = secretHost === undefined ? parseUrl(urlText) : undefined;
  const url = parseUrl(shown ? shown.href : secrets.fill(urlText, secretHost as string));
  // Whatever follows a secret URL could have changed its host, so every value is checked against the final one.
  const fill = (text: string, encode?: (value: string) => string) => secrets.fill(text, url.hostname, encode);
  fill(urlText);
  url.pathname = fill(url.pathname, (value) => encodeURI(value));
  url.search = fill(url.search, encodeURIComponent);

  const headers = Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, fill(value)]));
  const encode = bodyEncoder(headers["content-type"] ?? "", request.body);
  const body = Buffer.isBuffer(request.body)
    ? Buffer.from(
        fill(request.body.toString("latin1"), (value) => Buffer.from(encode(value)).toString("latin1")),
        "latin1",
      )
    : request.body && fill(request.body, encode);
  const shownUrl = shown?.href ?? `${url.origin}/${urlText}`;
  return { url, shownUrl, method: request.method, headers, body, hasSecrets: true };
}

/** A value must read the same once the server has parsed the body. */
function bodyEncoder(contentType: string, body: Outgoing["body"]): (value: string) => string {
  if (/x-www-form-urlencoded/i.test(contentType)) return encodeURIComponent;
  const isJson = /json/i.test(contentType) || (typeof body === "string" && /^\s*[{[]\s*["{[]/.test(body));
  return isJson ? (value) => JSON.stringify(value).slice(1, -1) : String;
}
