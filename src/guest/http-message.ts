// What `fetch` and its classes share. `Buffer` and `URLSearchParams` load when first named, so text and JSON name neither.
import type { HttpBody, HttpResponse } from "../protocol/http.ts";
import { bytesOf } from "./byte-view.ts";

/** The classes are built apart from `fetch`, so the two meet through registered symbols. */
export const TAKE_BODY = Symbol.for("chidori.takeBody");
export const RECORDED = Symbol.for("chidori.recorded");

export interface RequestOptions {
  method?: string;
  headers?: unknown;
  body?: unknown;
  redirect?: "follow" | "manual" | "error";
  signal?: AbortSignal | null;
  atMostOnce?: boolean;
}

export interface RequestLike extends RequestOptions {
  url: string;
  [TAKE_BODY](): HttpBody;
}

export interface ResponseOptions {
  status?: number;
  statusText?: string;
  headers?: unknown;
  [RECORDED]?: HttpResponse;
}

export const isRequest = (value: unknown): value is RequestLike =>
  typeof value === "object" && value !== null && TAKE_BODY in value;

const STANDARD_METHOD = /^(delete|get|head|options|patch|post|put)$/i;

export const methodOf = (method: unknown = "GET"): string =>
  STANDARD_METHOD.test(String(method)) ? String(method).toUpperCase() : String(method);

export function checkBodyAllowed(method: string, { body }: HttpBody): void {
  if (body !== undefined && (method === "GET" || method === "HEAD")) {
    throw new TypeError(`A ${method} request cannot have a body.`);
  }
}

export function headerName(name: unknown): string {
  const text = String(name);
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(text)) throw new TypeError(`${JSON.stringify(text)} is not a valid header name.`);
  return text.toLowerCase();
}

export function headerValue(name: string, value: unknown): string {
  const text = String(value).trim();
  // The value is not quoted: it may be a credential.
  if (/[^\t -~\x80-\xff]/.test(text))
    throw new TypeError(`The ${name} header holds a character that HTTP cannot carry.`);
  return text;
}

/** Visits an object's members, or the pairs of a list, a `Map` or a `Headers`. An undefined value is left out. */
export function eachHeader(headers: unknown, visit: (name: string, value: string) => void): void {
  if (headers === undefined || headers === null) return;
  if (typeof headers !== "object") throw new TypeError("Headers must be an object or a list of pairs.");
  const pairs = Symbol.iterator in headers ? (headers as Iterable<[unknown, unknown]>) : Object.entries(headers);
  for (const [given, value] of pairs) {
    const name = headerName(given);
    if (value !== undefined) visit(name, headerValue(name, value));
  }
}

/** A body as it is recorded, with the content type that it implies. */
export function bodyOf(value: unknown): HttpBody & { type?: string } {
  if (value === undefined || value === null) return {};
  if (typeof value !== "object") return { body: String(value), type: "text/plain;charset=UTF-8" };
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) {
    return { body: Buffer.from(bytesOf(value)).toString("base64"), encoding: "base64" };
  }
  if (value.constructor !== Object && value instanceof URLSearchParams) {
    return { body: String(value), type: "application/x-www-form-urlencoded;charset=UTF-8" };
  }
  if (Symbol.asyncIterator in value) throw new TypeError("A body cannot be a stream. Read it into a string or bytes.");
  return { body: JSON.stringify(value), type: "application/json" };
}
