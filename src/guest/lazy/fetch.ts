// The Fetch standard's classes, for bodies that are already whole: a recorded response is never half read.
import type { HttpBody, HttpResponse } from "../../protocol/http.ts";
import {
  bodyOf,
  checkBodyAllowed,
  eachHeader,
  headerName,
  headerValue,
  isRequest,
  methodOf,
  RECORDED,
  type RequestLike,
  type RequestOptions,
  type ResponseOptions,
  TAKE_BODY,
} from "../http-message.ts";

export class Headers {
  readonly #values = new Map<string, string[]>();

  constructor(init?: unknown) {
    eachHeader(init, (name, value) => this.append(name, value));
  }

  append(name: string, value: string): void {
    const key = headerName(name);
    this.#values.set(key, [...(this.#values.get(key) ?? []), headerValue(key, value)]);
  }

  set(name: string, value: string): void {
    this.#values.set(headerName(name), [headerValue(name, value)]);
  }

  get(name: string): string | null {
    const key = headerName(name);
    return this.#values.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }

  getSetCookie(): string[] {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  has(name: string): boolean {
    return this.#values.has(headerName(name));
  }

  delete(name: string): void {
    this.#values.delete(headerName(name));
  }

  *entries(): Generator<[string, string]> {
    for (const name of [...this.#values.keys()].sort()) {
      for (const value of name === "set-cookie" ? this.getSetCookie() : [this.get(name)]) {
        if (value !== null) yield [name, value];
      }
    }
  }

  keys(): Iterable<string> {
    return this.entries().map(([name]) => name);
  }

  values(): Iterable<string> {
    return this.entries().map(([, value]) => value);
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  [Symbol.iterator](): Generator<[string, string]> {
    return this.entries();
  }

  get [Symbol.toStringTag](): string {
    return "Headers";
  }
}

/** The reading side of a `ReadableStream` that has one chunk. */
function streamOf(take: () => Uint8Array) {
  const chunks = (async function* () {
    yield take();
  })();
  const cancel = async () => void (await chunks.return());
  return {
    cancel,
    getReader: () => ({ read: () => chunks.next(), cancel, releaseLock() {} }),
    [Symbol.asyncIterator]: () => chunks,
  };
}

const contentBytes = ({ body = "", encoding }: HttpBody) => new Uint8Array(Buffer.from(body, encoding));

class Body {
  readonly #content: HttpBody;
  #used = false;
  #stream: ReturnType<typeof streamOf> | undefined;

  constructor(content: HttpBody) {
    this.#content = content;
  }

  [TAKE_BODY](keep = false): HttpBody {
    if (this.#used) throw new TypeError("The body has already been read. Call clone() first to read it twice.");
    this.#used = !keep && this.#content.body !== undefined;
    return this.#content;
  }

  get bodyUsed(): boolean {
    return this.#used;
  }

  get body() {
    if (this.#content.body === undefined) return null;
    this.#stream ??= streamOf(() => contentBytes(this[TAKE_BODY]()));
    return this.#stream;
  }

  async text(): Promise<string> {
    return this.#text();
  }

  async json(): Promise<unknown> {
    return JSON.parse(this.#text());
  }

  async bytes(): Promise<Uint8Array> {
    return contentBytes(this[TAKE_BODY]());
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return contentBytes(this[TAKE_BODY]()).buffer;
  }

  #text(): string {
    const content = this[TAKE_BODY]();
    const { body = "", encoding } = content;
    if (encoding) return new TextDecoder().decode(contentBytes(content));
    return body.charCodeAt(0) === 0xfeff ? body.slice(1) : body;
  }
}

function headersFor(init: unknown, { type }: { type?: string }): Headers {
  const headers = new Headers(init);
  if (type && !headers.has("content-type")) headers.set("content-type", type);
  return headers;
}

export class Request extends Body implements RequestLike {
  readonly url: string;
  readonly method: string;
  readonly headers: Headers;
  readonly redirect: RequestOptions["redirect"];
  readonly signal: AbortSignal;
  readonly atMostOnce: boolean;

  constructor(resource: unknown, init: RequestOptions = {}) {
    const source = isRequest(resource) ? resource : undefined;
    const content: ReturnType<typeof bodyOf> = init.body == null && source ? source[TAKE_BODY]() : bodyOf(init.body);
    super(content);
    this.url = source?.url ?? String(resource);
    this.method = methodOf(init.method ?? source?.method);
    checkBodyAllowed(this.method, content);
    this.headers = headersFor(init.headers ?? source?.headers, content);
    this.redirect = init.redirect ?? source?.redirect ?? "follow";
    this.signal = init.signal ?? source?.signal ?? new AbortController().signal;
    this.atMostOnce = init.atMostOnce ?? source?.atMostOnce ?? false;
  }

  clone(): Request {
    const { body, encoding } = this[TAKE_BODY](true);
    return new Request({ ...this, [TAKE_BODY]: () => ({ body, encoding }) });
  }

  get [Symbol.toStringTag](): string {
    return "Request";
  }
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly ok: boolean;
  readonly url: string;
  readonly redirected: boolean;
  /** Most programs never look at a response's headers, so they stay as recorded until one does. */
  readonly #recordedHeaders: HttpResponse["headers"] | undefined;
  #headers: Headers | undefined;

  constructor(body?: unknown, init: ResponseOptions = {}) {
    const record = init[RECORDED];
    const content = record ?? bodyOf(body);
    super(content);
    const { status = 200, statusText = "" } = record ?? init;
    if (!record && !(status >= 200 && status <= 599)) throw new RangeError("A status must be from 200 to 599.");
    this.status = status;
    this.statusText = statusText;
    this.ok = status >= 200 && status < 300;
    this.url = record?.url ?? "";
    this.redirected = record?.redirected ?? false;
    if (record) this.#recordedHeaders = record.headers;
    else this.#headers = headersFor(init.headers, content as ReturnType<typeof bodyOf>);
  }

  static json(value: unknown, init: ResponseOptions = {}): Response {
    const headers = headersFor(init.headers, { type: "application/json" });
    return new Response(JSON.stringify(value), { ...init, headers });
  }

  static redirect(url: string | URL, status = 302): Response {
    return new Response(null, { status, headers: { location: String(url) } });
  }

  get headers(): Headers {
    this.#headers ??= new Headers(
      Object.entries(this.#recordedHeaders ?? {}).flatMap(([name, values]) =>
        [values].flat().map((one) => [name, one]),
      ),
    );
    return this.#headers;
  }

  get type(): string {
    return this.#recordedHeaders ? "basic" : "default";
  }

  clone(): Response {
    const { body, encoding } = this[TAKE_BODY](true);
    const { status, statusText, url } = this;
    const redirected = this.redirected || undefined;
    const copy = new Response(null, {
      [RECORDED]: { status, statusText, url, redirected, headers: {}, body, encoding },
    });
    copy.#headers = new Headers(this.headers);
    return copy;
  }

  get [Symbol.toStringTag](): string {
    return "Response";
  }
}
