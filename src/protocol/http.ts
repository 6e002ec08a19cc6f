// An `http` call as it is recorded. Header names are in lower case.

/** Text as it is, and any other bytes as base64. */
export interface HttpBody {
  body?: string;
  encoding?: "base64";
}

/** The call's arguments. Credential headers read `[redacted]`; the call's payload holds their values. */
export interface HttpRequest extends HttpBody {
  url: string;
  method: string;
  headers: Record<string, string>;
  redirect?: "manual" | "error";
  atMostOnce?: true;
}

export interface HttpResponse extends HttpBody {
  status: number;
  statusText: string;
  url: string;
  /** A list for a header that came more than once. */
  headers: Record<string, string | string[]>;
  redirected?: true;
}

/** Never recorded, and never passed on to another origin. */
export const isCredentialHeader = (name: string): boolean =>
  name === "authorization" || name === "cookie" || name === "proxy-authorization" || /(^|-)api-key$/.test(name);
