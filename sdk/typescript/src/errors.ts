/** A request that failed. */
export class AgentClientError extends Error {
  override name = "AgentClientError";
  readonly method: string;
  readonly path: string;

  constructor(method: string, path: string, problem: string, options?: ErrorOptions) {
    super(`${method} ${path}: ${problem}`, options);
    this.method = method;
    this.path = path;
  }
}

/** The server answered with an error status. */
export class HttpError extends AgentClientError {
  override name = "HttpError";
  readonly status: number;
  /** The response's text. */
  readonly body: string;
  /** The `error` in the body, if it has one. */
  readonly detail: string | null;

  constructor(method: string, path: string, status: number, body: string) {
    const detail = detailOf(body);
    super(method, path, `HTTP ${status}: ${detail ?? body.slice(0, 200)}`);
    this.status = status;
    this.body = body;
    this.detail = detail;
  }
}

/** No answer came in time. A run that the request started goes on. */
export class TimeoutError extends AgentClientError {
  override name = "TimeoutError";
  readonly timeoutMs: number;

  constructor(method: string, path: string, timeoutMs: number) {
    super(method, path, `timed out after ${timeoutMs} ms`);
    this.timeoutMs = timeoutMs;
  }
}

/** The server could not be reached, or the connection broke. */
export class ConnectionError extends AgentClientError {
  override name = "ConnectionError";

  constructor(method: string, path: string, cause: unknown) {
    super(method, path, `connection failed: ${cause instanceof Error ? cause.message : cause}`, { cause });
  }
}

function detailOf(body: string): string | null {
  try {
    const { error } = JSON.parse(body);
    return typeof error === "string" ? error : null;
  } catch {
    return null;
  }
}
