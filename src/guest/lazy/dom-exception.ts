/** The standard's legacy codes, for the names that code without a DOM meets. */
const CODES = new Map([
  ["IndexSizeError", 1],
  ["InvalidCharacterError", 5],
  ["NotFoundError", 8],
  ["NotSupportedError", 9],
  ["InvalidStateError", 11],
  ["SyntaxError", 12],
  ["InvalidAccessError", 15],
  ["TypeMismatchError", 17],
  ["SecurityError", 18],
  ["NetworkError", 19],
  ["AbortError", 20],
  ["QuotaExceededError", 22],
  ["TimeoutError", 23],
  ["DataCloneError", 25],
]);

export class DOMException extends Error {
  constructor(message = "", options: string | { name?: string; cause?: unknown } = "Error") {
    super(message, typeof options === "object" ? options : undefined);
    const name = typeof options === "object" ? (options.name ?? "Error") : options;
    Object.defineProperty(this, "name", { value: String(name), writable: true, configurable: true });
  }

  get code(): number {
    return CODES.get(this.name) ?? 0;
  }

  get [Symbol.toStringTag](): string {
    return "DOMException";
  }
}
