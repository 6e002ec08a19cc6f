import type { IncomingMessage, ServerResponse } from "node:http";
import { Refusal } from "./refusal.ts";

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** As it was sent, still percent-encoded. */
  path: string;
  /** What follows the `?`. */
  query: string;
  /** The decoded segment that matched the `*` of the route. */
  param: string;
}

export interface Reply {
  status: number;
  /** Sent as JSON. */
  body: unknown;
  headers?: Record<string, string> | undefined;
}

/** Resolves what to answer, or nothing if it has taken the response over. */
export type Handler = (exchange: Exchange) => Promise<Reply | undefined>;

export type Methods = { GET?: Handler; POST?: Handler };

/** Handlers by path. A path may have one `*`, which stands for a segment; a path with none wins over it. */
export type Routes = Record<string, Methods>;

export const ok = (body: unknown): Reply => ({ status: 200, body });

export class Router {
  readonly #exact = new Map<string, Methods>();
  readonly #patterns: { prefix: string; suffix: string; methods: Methods }[] = [];

  /** Several tables may each give methods for one path. */
  constructor(tables: Routes[]) {
    const merged: Routes = {};
    for (const [path, methods] of tables.flatMap(Object.entries)) merged[path] = { ...merged[path], ...methods };
    for (const [path, methods] of Object.entries(merged)) {
      const [prefix = "", suffix] = path.split("*");
      if (suffix === undefined) this.#exact.set(path, methods);
      else this.#patterns.push({ prefix, suffix, methods });
    }
  }

  /** Finds the route of `exchange` and sets its `param`. */
  match(exchange: Exchange): Methods | undefined {
    const { path } = exchange;
    const exact = this.#exact.get(path);
    if (exact) return exact;
    for (const { prefix, suffix, methods } of this.#patterns) {
      if (!path.startsWith(prefix) || !path.endsWith(suffix)) continue;
      const segment = path.slice(prefix.length, path.length - suffix.length);
      if (segment === "" || segment.includes("/")) continue;
      exchange.param = percentDecoded(segment);
      return methods;
    }
    return undefined;
  }
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new Refusal(400, `"${text}" is not valid percent-encoding.`);
  }
}

export function handlerOf(methods: Methods, { request: { method }, path }: Exchange): Handler {
  const handler = method === "POST" ? methods.POST : method === "GET" || method === "HEAD" ? methods.GET : undefined;
  if (handler) return handler;
  const allow = Object.keys(methods).join(", ");
  throw new Refusal(405, `${path} does not take ${method}. Use ${allow}.`, { headers: { allow } });
}

export function sendReply(response: ServerResponse, { status, body, headers }: Reply): void {
  if (status === 204 || status === 304) return void response.writeHead(status, headers).end();
  const text = JSON.stringify(body);
  response.writeHead(status, {
    "content-type": "application/json",
    ...headers,
    "content-length": Buffer.byteLength(text),
  });
  response.end(text);
}
