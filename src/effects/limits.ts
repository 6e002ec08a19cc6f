/** The most that one request, response, workspace file or rendered template may hold: each is journaled whole. */
export const MAX_CONTENT_BYTES = 32 * 2 ** 20;

export const overLimit = (what: string): string =>
  `${what} is too large: the limit is ${MAX_CONTENT_BYTES / 2 ** 20} MiB`;
