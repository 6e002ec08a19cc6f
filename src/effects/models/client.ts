// What the clients of the two wire protocols have in common.
import { messageOf } from "../../errors.ts";
import { isObject, type JsonObject } from "../../protocol/json.ts";
import type { ModelRequest, Reply, ToolUseBlock } from "../../protocol/models.ts";

export type Request = ModelRequest & { maxTokens: number };

export interface SendOptions {
  signal: AbortSignal;
  /** If given, the reply is streamed. It gets the text of each piece, which is "" for reasoning and tool calls. */
  onPiece: ((text: string) => void) | undefined;
}

/** A reply that was paid for. `fault` says why it cannot be used; `unmetered`, that it came with no token counts. */
export type Completion = Reply & { fault?: string; unmetered?: boolean };

/** Makes one request, with no retry. */
export type Send = (request: Request, options: SendOptions) => Promise<Completion>;

/** Deadlines and retries are ours, and shared between runs. The key is the transport's, so the SDK holds none. */
export const SDK_OPTIONS = {
  apiKey: "set by the transport",
  maxRetries: 0,
  timeout: 2 ** 31 - 1,
  logLevel: "off",
} as const;

/** A failed request. The message goes after the provider's name. */
export class ProviderError extends Error {
  readonly retryable: boolean;
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, retryable: boolean, status?: number, retryAfterMs?: number) {
    super(message);
    this.retryable = retryable;
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}

export const malformed = (what: string) => new ProviderError(`sent a malformed reply: ${what}`, false);
export const endedEarly = () => new ProviderError("closed the connection before the reply was complete", true);

const isOutage = (status: number): boolean => status === 429 || status >= 500;

const STATUS_OF_TYPE: Record<string, number> = {
  rate_limit_error: 429,
  api_error: 500,
  server_error: 500,
  timeout_error: 504,
  overloaded_error: 529,
};

/** An error that arrives after a status of 200: in a stream, or from a gateway in place of the reply. */
export function errorInBody(body: unknown): ProviderError {
  const error = isObject(body) && isObject(body.error) ? body.error : body;
  const { message, type, code } = isObject(error) ? error : ({ message: String(error) } as JsonObject);
  const status = Number(code) || STATUS_OF_TYPE[String(type)];
  const text = typeof message === "string" ? message : JSON.stringify(error);
  return new ProviderError(`reported an error${status ? ` (${status})` : ""}: ${text}`, isOutage(status ?? 0), status);
}

/** The parts of an error from either SDK, or from the socket, that say what went wrong. */
type Thrown = Error & { status?: number; headers?: Headers; error?: unknown; code?: unknown };

export function providerErrorFrom(error: unknown): ProviderError {
  if (error instanceof ProviderError) return error;
  const { status, headers, error: body, cause, code } = error as Thrown;
  if (status) return new ProviderError(`answered ${messageOf(error)}`, isOutage(status), status, retryAfterIn(headers));
  if (body) return errorInBody(body);
  if (cause) return providerErrorFrom(cause);
  if (typeof code !== "string") return malformed(messageOf(error));
  // System errors such as ECONNRESET pass. A bad certificate or header does not.
  const isPassing = /^E(?!RR_|PROTO)/.test(code) || code === "ERR_STREAM_PREMATURE_CLOSE";
  return new ProviderError(`could not be reached, or lost the connection: ${messageOf(error) || code}`, isPassing);
}

function retryAfterIn(headers: Headers | undefined): number | undefined {
  const seconds = headers?.get("retry-after");
  const exactMs = headers?.get("retry-after-ms");
  const waitsMs = [exactMs ? Number(exactMs) : Number.NaN];
  if (seconds) waitsMs.push(Number(seconds) * 1000, Date.parse(seconds) - Date.now());
  const waitMs = waitsMs.find(Number.isFinite);
  return waitMs === undefined ? undefined : Math.max(waitMs, 0);
}

/** Some servers answer a request for a stream with the whole reply. */
export const isWholeReply = (response: Response): boolean =>
  response.headers.get("content-type")?.includes("json") ?? false;

/** Adds a tool call whose arguments came as JSON text. Arguments that are no object spoil the reply. */
export function addToolUse(completion: Completion, call: Pick<ToolUseBlock, "id" | "name">, args: string): void {
  let input: unknown;
  try {
    input = JSON.parse(args.trim() || "{}");
  } catch {}
  completion.blocks.push({ type: "tool_use", id: call.id, name: call.name, input: isObject(input) ? input : {} });
  if (!isObject(input)) completion.fault = `the arguments of its call of ${call.name} are not a JSON object`;
}

export const tokens = (count: unknown): number => (typeof count === "number" && count > 0 ? count : 0);

export const NO_TOKENS = { inputTokens: 0, outputTokens: 0, cacheCreationTokens: 0, cacheReadTokens: 0 };
