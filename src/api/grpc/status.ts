import { ChidoriError, type ErrorCode, messageOf } from "../../errors.ts";

/** gRPC's status codes, for the files that must not load grpc-js. */
export const STATUS = {
  INVALID_ARGUMENT: 3,
  DEADLINE_EXCEEDED: 4,
  NOT_FOUND: 5,
  ALREADY_EXISTS: 6,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  OUT_OF_RANGE: 11,
  INTERNAL: 13,
  UNAVAILABLE: 14,
  DATA_LOSS: 15,
} as const;

const STATUS_OF: Record<ErrorCode, number> = {
  INVALID: STATUS.INVALID_ARGUMENT,
  COMPILE_FAILED: STATUS.INVALID_ARGUMENT,
  NOT_FOUND: STATUS.NOT_FOUND,
  ALREADY_EXISTS: STATUS.ALREADY_EXISTS,
  WRONG_STATE: STATUS.FAILED_PRECONDITION,
  REPLAY_DIVERGED: STATUS.FAILED_PRECONDITION,
  NEWER_FORMAT: STATUS.FAILED_PRECONDITION,
  DAMAGED: STATUS.DATA_LOSS,
  TOO_LARGE: STATUS.OUT_OF_RANGE,
  TIMED_OUT: STATUS.DEADLINE_EXCEEDED,
  OVERLOADED: STATUS.RESOURCE_EXHAUSTED,
  UNAVAILABLE: STATUS.UNAVAILABLE,
};

/** A trailer that holds the `ErrorCode` of a refusal. A failure without it did not come from the control service. */
export const ERROR_CODE_TRAILER = "chidori-error";

/** A status message travels percent-encoded in a header, and many clients take 8 KiB of those at most. */
const LONGEST_MESSAGE = 800;

export function statusOf(error: unknown): { code: number; message: string } {
  const code = error instanceof ChidoriError ? STATUS_OF[error.code] : STATUS.INTERNAL;
  const text = messageOf(error);
  return {
    code,
    message: (text.length > LONGEST_MESSAGE ? `${text.slice(0, LONGEST_MESSAGE)}…` : text).toWellFormed(),
  };
}
