/** Why an operation was refused. Adapters map these to gRPC codes, HTTP statuses and exit codes. */
export type ErrorCode =
  | "INVALID"
  | "NOT_FOUND"
  | "ALREADY_EXISTS"
  | "WRONG_STATE"
  | "COMPILE_FAILED"
  | "REPLAY_DIVERGED"
  | "NEWER_FORMAT"
  | "DAMAGED"
  | "TOO_LARGE"
  | "TIMED_OUT"
  | "OVERLOADED"
  | "UNAVAILABLE";

/** A user's mistake or an operating fault, as opposed to a bug. It is shown as one line, with no stack. */
export class ChidoriError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, cause: string, remedy?: string) {
    super(remedy ? `${cause} ${remedy}` : cause);
    this.code = code;
  }

  get retryable(): boolean {
    return this.code === "OVERLOADED" || this.code === "UNAVAILABLE";
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** For `.catch`: a look-up that finds nothing gives undefined, and any other failure stays one. */
export function unlessNotFound(error: unknown): undefined {
  if (!(error instanceof ChidoriError && error.code === "NOT_FOUND")) throw error;
}
