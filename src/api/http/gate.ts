// What every request passes first: CORS, then the bearer key or, with no key, the guard against web pages.
import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import { hostname } from "node:os";
import { type ApiKeys, commaList, isLoopback, UNAUTHENTICATED } from "../access.ts";
import { Refusal } from "./refusal.ts";
import type { Exchange } from "./router.ts";

const WILDCARD_HOSTS = new Set(["0.0.0.0", "::"]);

export class Gate {
  readonly #keys: ApiKeys;
  readonly #origins: Set<string>;
  readonly #boundHost: string;

  constructor(keys: ApiKeys, boundHost: string, env: NodeJS.ProcessEnv) {
    this.#keys = keys;
    this.#origins = new Set(commaList(env.CHIDORI_CORS_ORIGINS).map((origin) => origin.replace(/\/$/, "")));
    this.#boundHost = boundHost.toLowerCase();
  }

  addCorsHeaders({ request, response }: Exchange): void {
    if (this.#origins.size === 0) return;
    const { origin, "access-control-request-headers": asked } = request.headers;
    if (this.#origins.has("*")) {
      response.setHeader("access-control-allow-origin", "*");
    } else {
      response.setHeader("vary", "Origin");
      if (origin && this.#origins.has(origin)) response.setHeader("access-control-allow-origin", origin);
    }
    if (request.method !== "OPTIONS") return;
    response.setHeader("access-control-allow-methods", "*");
    // To a browser, `*` does not cover Authorization.
    response.setHeader("access-control-allow-headers", asked ?? "*");
  }

  /** `health` needs no key. Nor does `shell`, the dashboard's static files, which other sites may also link to. */
  admit({ request: { headers } }: Exchange, resource: "health" | "shell" | "api"): void {
    if (this.#keys.required) {
      if (resource !== "api" || this.#keys.admits(headers.authorization)) return;
      throw new Refusal(401, UNAUTHENTICATED, { headers: { "www-authenticate": "Bearer" } });
    }
    if (headers.host !== undefined && !this.#isOwnName(headers.host)) {
      throw new Refusal(
        403,
        `This server has no key and is not "${headers.host}". Set CHIDORI_API_KEY to use that name.`,
      );
    }
    if (resource !== "shell" && this.#isFromForeignPage(headers)) {
      throw new Refusal(403, "A page of another origin made this request. List the origin in CHIDORI_CORS_ORIGINS.");
    }
  }

  /** A page can point its own DNS name at this server, but cannot pass itself off as an IP address. */
  #isOwnName(host: string): boolean {
    const name = host.replace(/^\[|\]?(:\d*)?$/g, "").toLowerCase();
    if (name === this.#boundHost || isLoopback(name)) return true;
    return WILDCARD_HOSTS.has(this.#boundHost) && (isIP(name) !== 0 || name === hostname().toLowerCase());
  }

  #isFromForeignPage(headers: IncomingHttpHeaders): boolean {
    if (this.#origins.has("*")) return false;
    // An image or a link sends no Origin, and would still start an event request.
    const page = headers.origin ?? headers.referer;
    if (page === undefined) return headers["sec-fetch-site"]?.endsWith("-site") ?? false;
    const url = URL.parse(page);
    return !(url?.host === headers.host?.toLowerCase() || this.#origins.has(url?.origin ?? page));
  }
}
