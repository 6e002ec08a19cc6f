import { AgentClientError, ConnectionError, HttpError, TimeoutError } from "./errors.ts";
import { type Frame, framesOf } from "./frames.ts";

export interface ClientOptions {
  /** One of the server's `CHIDORI_API_KEY`s. */
  apiKey?: string;
  /** Sent with every request. An `Authorization` here overrides `apiKey`. */
  headers?: Record<string, string>;
  /** 300000 by default; 0 disables. For a stream it covers connecting only. */
  timeoutMs?: number;
  /** How often a failed GET is tried again: 2 by default. No other request is. */
  retries?: number;
  /** The pause before the first retry, 250 by default. It doubles each time. */
  retryDelayMs?: number;
}

interface Call {
  method: "GET" | "POST";
  path: string;
  body?: object;
  headers?: Record<string, string>;
}

const RETRIED_STATUSES = new Set([429, 502, 503, 504]);

/** Requests to one server, with their headers, timeout and retries. */
export class Transport {
  readonly #baseUrl: string;
  readonly #options: ClientOptions;

  constructor(baseUrl: string, options: ClientOptions) {
    this.#baseUrl = baseUrl;
    this.#options = options;
  }

  async json<T>(call: Call): Promise<T> {
    const text = await this.#send(call, (response) => response.text());
    try {
      return JSON.parse(text);
    } catch (cause) {
      throw new AgentClientError(call.method, call.path, `the answer is not JSON: ${text.slice(0, 200)}`, { cause });
    }
  }

  async *frames(call: Call): AsyncGenerator<Frame> {
    const response = await this.#send(call, async (connected) => connected);
    try {
      yield* framesOf(response);
    } catch (cause) {
      throw new ConnectionError(call.method, call.path, cause);
    }
  }

  async #send<T>(call: Call, read: (response: Response) => Promise<T>): Promise<T> {
    const { retries = 2, retryDelayMs = 250 } = this.#options;
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#attempt(call, read);
      } catch (error) {
        const passing = !(error instanceof HttpError) || RETRIED_STATUSES.has(error.status);
        if (call.method !== "GET" || attempt >= retries || !passing) throw error;
        await new Promise((resolve) => setTimeout(resolve, retryDelayMs * 2 ** attempt));
      }
    }
  }

  async #attempt<T>({ method, path, body, headers: own }: Call, read: (response: Response) => Promise<T>): Promise<T> {
    const { apiKey, timeoutMs = 300_000 } = this.#options;
    const headers = new Headers(own);
    if (body) headers.set("content-type", "application/json");
    if (apiKey) headers.set("authorization", `Bearer ${apiKey}`);
    for (const [name, value] of Object.entries(this.#options.headers ?? {})) headers.set(name, value);
    const text = body ? JSON.stringify(body) : null;

    const abort = new AbortController();
    const timeout = timeoutMs > 0 ? setTimeout(() => abort.abort(), timeoutMs) : undefined;
    try {
      const response = await fetch(this.#baseUrl + path, { method, headers, body: text, signal: abort.signal });
      if (!response.ok) throw new HttpError(method, path, response.status, await response.text());
      return await read(response);
    } catch (error) {
      if (error instanceof HttpError) throw error;
      throw abort.signal.aborted ? new TimeoutError(method, path, timeoutMs) : new ConnectionError(method, path, error);
    } finally {
      clearTimeout(timeout);
    }
  }
}
