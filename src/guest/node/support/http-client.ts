// Node's HTTP client over `fetch`, so that its requests are gated and recorded like any other.
import { EventEmitter } from "node:events";
import { Readable, Writable } from "node:stream";
import { METHODS, STATUS_CODES } from "unenv/node/internal/http/constants";
import { unsupportedMembers } from "./unsupported.ts";

type HeaderValue = string | number | string[];

interface RequestOptions {
  protocol?: string;
  host?: string;
  hostname?: string;
  port?: number | string;
  path?: string;
  auth?: string;
  method?: string;
  headers?: Record<string, HeaderValue | undefined>;
  signal?: AbortSignal;
  timeout?: number;
}

class IncomingMessage extends Readable {
  readonly httpVersion = "1.1";
  readonly complete = true;
  readonly statusCode: number;
  readonly statusMessage: string;
  readonly headers: Record<string, string | string[]>;
  readonly rawHeaders: string[];

  constructor(response: Response, body: ArrayBuffer) {
    super({ read() {} });
    const headers = new Headers(response.headers);
    // `fetch` has decoded the body, and a caller that saw this header would decode it again.
    if (headers.has("content-encoding"))
      for (const name of ["content-encoding", "content-length"]) headers.delete(name);
    this.statusCode = response.status;
    this.statusMessage = response.statusText;
    this.headers = Object.fromEntries(headers);
    if (headers.has("set-cookie")) this.headers["set-cookie"] = headers.getSetCookie();
    this.rawHeaders = [...headers].flat();
    this.push(Buffer.from(body));
    this.push(null);
  }
}

class ClientRequest extends Writable {
  readonly method: string;
  readonly #url: URL;
  readonly #headers = new Map<string, HeaderValue>();
  readonly #chunks: Buffer[] = [];
  readonly #aborter = new AbortController();
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(url: URL, options: RequestOptions) {
    super({ autoDestroy: false, signal: options.signal });
    this.method = (options.method ?? "GET").toUpperCase();
    this.#url = url;
    if (options.auth) this.setHeader("authorization", `Basic ${Buffer.from(options.auth).toString("base64")}`);
    for (const [name, value] of Object.entries(options.headers ?? {}))
      if (value !== undefined) this.setHeader(name, value);
    if (options.timeout) this.setTimeout(options.timeout);
  }

  setHeader(name: string, value: HeaderValue): this {
    this.#headers.set(name.toLowerCase(), value);
    return this;
  }

  getHeader(name: string): HeaderValue | undefined {
    return this.#headers.get(name.toLowerCase());
  }

  getHeaders(): Record<string, HeaderValue> {
    return Object.fromEntries(this.#headers);
  }

  hasHeader(name: string): boolean {
    return this.#headers.has(name.toLowerCase());
  }

  removeHeader(name: string): void {
    this.#headers.delete(name.toLowerCase());
  }

  setTimeout(delayMs: number, listener?: () => void): this {
    if (listener) this.once("timeout", listener);
    clearTimeout(this.#timer);
    if (delayMs > 0) this.#timer = setTimeout(() => this.emit("timeout"), delayMs);
    return this;
  }

  abort(): void {
    this.destroy();
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.#chunks.push(chunk);
    done();
  }

  override _final(done: () => void): void {
    done();
    this.#send().then(
      // Outside the promise, so that a listener's error is an uncaught one.
      (message) => queueMicrotask(() => this.#respond(message)),
      (error) => this.destroy(error),
    );
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearTimeout(this.#timer);
    this.#aborter.abort();
    done(error);
  }

  async #send(): Promise<IncomingMessage> {
    const body = Buffer.concat(this.#chunks);
    const response = await fetch(this.#url, {
      method: this.method,
      headers: [...this.#headers].map(([name, value]) => [name, [value].flat().join(", ")]),
      body: body.length > 0 ? body : undefined,
      signal: this.#aborter.signal,
    });
    return new IncomingMessage(response, await response.arrayBuffer());
  }

  #respond(message: IncomingMessage): void {
    if (this.destroyed) return;
    clearTimeout(this.#timer);
    message.once("close", () => this.destroy());
    if (!this.emit("response", message)) message.resume();
  }
}

/** The host keeps the connections, so an agent's options have no effect. */
class Agent extends EventEmitter {
  destroy(): void {}
}

function urlOf(protocol: string, base: URL | undefined, options: RequestOptions): URL {
  const host = options.hostname ?? options.host ?? base?.hostname ?? "localhost";
  const origin = new URL(
    `${options.protocol ?? base?.protocol ?? protocol}//${/^[^[].*:.*:/.test(host) ? `[${host}]` : host}`,
  );
  origin.port = String(options.port ?? base?.port ?? origin.port);
  const path = options.path ?? (base ? base.pathname + base.search : "/");
  return new URL(origin.origin + path.replace(/^\/?/, "/"));
}

export function httpModule(name: "http" | "https") {
  /** Takes a URL, options, or both, and then a listener for the response. */
  function request(...args: unknown[]): ClientRequest {
    const base = typeof args[0] === "string" || args[0] instanceof URL ? new URL(String(args.shift())) : undefined;
    const options: RequestOptions = { ...(typeof args[0] === "object" ? (args.shift() as RequestOptions) : {}) };
    if (base?.username) options.auth ??= decodeURIComponent(`${base.username}:${base.password}`);
    const outgoing = new ClientRequest(urlOf(`${name}:`, base, options), options);
    return typeof args[0] === "function" ? outgoing.once("response", args[0] as () => void) : outgoing;
  }

  return {
    ...unsupportedMembers(name, "createServer Server ServerResponse"),
    request,
    get: (...args: unknown[]) => request(...args).end(),
    Agent,
    globalAgent: new Agent(),
    ClientRequest,
    IncomingMessage,
    METHODS,
    STATUS_CODES,
  };
}
