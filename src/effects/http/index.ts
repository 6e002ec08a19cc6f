// The host's side of `fetch`.
import { messageOf } from "../../errors.ts";
import type { HttpRequest } from "../../protocol/http.ts";
import type { Json } from "../../protocol/json.ts";
import type { EffectContext, EffectGroup } from "../context.ts";
import type { Effect, EffectHost } from "../effect.ts";
import { Connections, type Incoming } from "./connections.ts";
import { AddressGuard, GuardRefusal } from "./guard.ts";
import { type Prepared, prepare, redirected } from "./request.ts";
import { decompress, toRecord } from "./response.ts";

const MAX_REDIRECTS = 10;
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);

export function httpEffects({ env, secrets, warn }: EffectContext): EffectGroup {
  const connections = new Connections(new AddressGuard(env.CHIDORI_HTTP_ALLOW_HOSTS ?? "", warn));

  // What the runtime rejects with (a denial, an unknown outcome) passes unchanged; the rest is `fetch failed`.
  const http: Effect = async ({ args, payload }, host) => {
    let request: Prepared;
    try {
      request = prepare(args, payload, host.idempotencyKey, secrets);
    } catch (error) {
      throw failure(error, host);
    }
    const { atMostOnce, redirect } = args as unknown as HttpRequest;
    for (let hops = 0; ; hops++) {
      await host.authorize("http", { url: request.shownUrl, method: request.method });
      if (atMostOnce && hops === 0) await host.atMostOnce();
      try {
        let incoming = await connections.exchange(request, host.signal);
        const location = redirect === "manual" || request.hasSecrets ? undefined : locationOf(incoming);
        if (location !== undefined) {
          if (redirect === "error") throw new Error('the server redirected, and the option redirect is "error"');
          if (hops === MAX_REDIRECTS) throw new Error(`too many redirects (more than ${MAX_REDIRECTS})`);
          request = redirected(request, incoming.status, location, secrets);
          continue;
        }
        if (incoming.headers["content-encoding"]) incoming = await decompress(incoming);
        const response = toRecord(incoming, request.shownUrl, secrets);
        if (hops > 0) response.redirected = true;
        const value = response as unknown as Json;
        return response.status === 429 || response.status >= 500 ? { value, transient: true } : { value };
      } catch (error) {
        throw failure(error, host, request);
      }
    }
  };
  return { effects: { http }, close: () => connections.close() };
}

function locationOf({ status, headers }: Incoming): string | undefined {
  const { location } = headers;
  if (!REDIRECT_STATUSES.has(status) || typeof location !== "string") return undefined;
  // Header bytes arrive as Latin-1, and servers that do not escape a URL send it as UTF-8.
  return Buffer.from(location, "latin1").toString();
}

function failure(error: unknown, host: EffectHost, request?: Prepared): Error {
  if (error instanceof GuardRefusal) {
    host.warn(error.message);
    return new Error(`fetch failed: ${error.message}`);
  }
  // A name with several addresses fails with one error for each, and no message of its own.
  const cause = error instanceof AggregateError ? error.errors.map(messageOf).join("; ") : messageOf(error);
  return new Error(`fetch failed: ${cause}${request ? ` (${request.method} ${request.url.origin})` : ""}`);
}
