import { ChidoriError, type ErrorCode } from "../../errors.ts";
import { Busy } from "../admission.ts";

/** A request that is answered with an error status. `fields` go into the body beside `error`. */
export class Refusal extends Error {
  readonly status: number;
  readonly fields: object | undefined;
  readonly headers: Record<string, string> | undefined;

  constructor(status: number, message: string, extra: { fields?: object; headers?: Record<string, string> } = {}) {
    super(message);
    this.status = status;
    this.fields = extra.fields;
    this.headers = extra.headers;
  }
}

export const RETRY_SOON = { "retry-after": "1" };

const STATUSES: Record<ErrorCode, number> = {
  INVALID: 400,
  NOT_FOUND: 404,
  ALREADY_EXISTS: 409,
  WRONG_STATE: 409,
  REPLAY_DIVERGED: 409,
  TOO_LARGE: 413,
  COMPILE_FAILED: 500,
  NEWER_FORMAT: 500,
  DAMAGED: 500,
  OVERLOADED: 503,
  UNAVAILABLE: 503,
  TIMED_OUT: 504,
};

/** How to answer `error`, or undefined if it is a bug. */
export function refusalOf(error: unknown): Refusal | undefined {
  if (error instanceof Refusal) return error;
  if (!(error instanceof ChidoriError)) return undefined;
  return new Refusal(STATUSES[error.code], error.message, {
    fields: error instanceof Busy ? { acquire_timeout_ms: error.timeoutMs } : undefined,
    headers: error.retryable ? RETRY_SOON : undefined,
  });
}

export const hasCode = <Code extends ErrorCode>(error: unknown, code: Code): error is ChidoriError & { code: Code } =>
  error instanceof ChidoriError && error.code === code;
