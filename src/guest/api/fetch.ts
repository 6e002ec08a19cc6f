// The guest's side of `fetch`. The host parses the URL, so a plain request loads no parser here.
import { type HttpRequest, type HttpResponse, isCredentialHeader } from "../../protocol/http.ts";
import {
  bodyOf,
  checkBodyAllowed,
  eachHeader,
  isRequest,
  methodOf,
  RECORDED,
  type RequestOptions,
  TAKE_BODY,
} from "../http-message.ts";
import type { CallOptions, Scope } from "../scope.ts";

export function createFetch(scope: Scope): typeof fetch {
  return function fetch(resource, init) {
    scope.refuseInStep("fetch");
    try {
      const { args, options } = toCall(resource, (init ?? {}) as RequestOptions);
      options.signal?.throwIfAborted();
      return scope.call<HttpResponse>("http", args, options).then(toResponse, rethrow);
    } catch (error) {
      return Promise.reject(error);
    }
  };
}

function toCall(resource: unknown, init: RequestOptions): { args: HttpRequest; options: CallOptions } {
  const request = isRequest(resource) ? resource : undefined;
  const method = methodOf(init.method ?? request?.method);
  const content: ReturnType<typeof bodyOf> = init.body == null && request ? request[TAKE_BODY]() : bodyOf(init.body);
  checkBodyAllowed(method, content);

  const headers: Record<string, string> = {};
  let credentials: Record<string, string> | undefined;
  eachHeader(init.headers ?? request?.headers, (name, value) => {
    let target = headers;
    if (isCredentialHeader(name)) {
      headers[name] = "[redacted]";
      target = credentials ??= {};
    }
    target[name] = Object.hasOwn(target, name) ? target[name] + (name === "cookie" ? "; " : ", ") + value : value;
  });
  if (content.type) headers["content-type"] ??= content.type;

  const url = request ? request.url : String(resource);
  const args: HttpRequest = { url, method, headers, body: content.body, encoding: content.encoding };
  const redirect = init.redirect ?? request?.redirect;
  if (redirect === "manual" || redirect === "error") args.redirect = redirect;
  if (init.atMostOnce ?? request?.atMostOnce) args.atMostOnce = true;
  return {
    args,
    options: { payload: credentials && (() => credentials), signal: init.signal ?? request?.signal ?? undefined },
  };
}

const toResponse = (record: HttpResponse): Response => new Response(null, { [RECORDED]: record } as ResponseInit);

function rethrow(error: unknown): never {
  throw error instanceof Error && error.message.startsWith("fetch failed") ? new TypeError(error.message) : error;
}
