// Who may reach the daemon over TCP: the bind, bearer-key and TLS rules that HTTP and gRPC share.
import { hash, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import { ChidoriError, messageOf } from "../errors.ts";

export interface Address {
  host: string;
  port: number;
}

export interface Tls {
  cert: Buffer;
  key: Buffer;
}

export const defaultHost = (env: NodeJS.ProcessEnv): string => env.CHIDORI_HOST?.trim() || "127.0.0.1";

/** Reads `[host:]port`. An IPv6 host is in brackets. */
export function parseAddress(text: string, env: NodeJS.ProcessEnv): Address {
  const match = /^(?:(?:\[(.+)\]|([^:]+)):)?(\d{1,5})$/.exec(text);
  if (!match || Number(match[3]) > 65535) {
    throw new ChidoriError("INVALID", `"${text}" is not an address.`, "Give [host:]port, such as 127.0.0.1:8080.");
  }
  return { host: match[1] ?? match[2] ?? defaultHost(env), port: Number(match[3]) };
}

export const formatAddress = ({ host, port }: Address): string => `${host.includes(":") ? `[${host}]` : host}:${port}`;

export const isLoopback = (host: string): boolean =>
  /^(localhost|::1|(::ffff:)?127(\.\d{1,3}){3})$/.test(host.toLowerCase());

export const commaList = (text = ""): string[] =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

export const isSwitchedOn = (text = ""): boolean => /^(1|true|on)$/i.test(text.trim());

export const UNAUTHENTICATED = "Missing or invalid bearer token. Send `Authorization: Bearer <key>`.";

// Digests have one length, so comparing them tells nothing of a key's own.
const digestOf = (key: string): Buffer => hash("sha256", key, "buffer");

/** The keys in `CHIDORI_API_KEY`. */
export class ApiKeys {
  readonly #keys: string[];
  readonly #digests: Buffer[];

  constructor(env: NodeJS.ProcessEnv) {
    this.#keys = commaList(env.CHIDORI_API_KEY);
    this.#digests = this.#keys.map(digestOf);
  }

  get required(): boolean {
    return this.#keys.length > 0;
  }

  /** Whether a request with this `Authorization` value may go on. */
  admits(authorization: string | undefined): boolean {
    if (!this.required) return true;
    const offered = digestOf(/^bearer +(.+)$/i.exec(authorization ?? "")?.[1] ?? "");
    return this.#digests.filter((digest) => timingSafeEqual(digest, offered)).length > 0;
  }

  appearIn(text: string): boolean {
    return this.#keys.some((key) => text.includes(key));
  }
}

/** Refuses to open the daemon to a network with no key, unless that was asked for. */
export function assertMayBind(host: string, env: NodeJS.ProcessEnv): void {
  if (isLoopback(host) || new ApiKeys(env).required || isSwitchedOn(env.CHIDORI_ALLOW_UNAUTHENTICATED)) return;
  throw new ChidoriError(
    "INVALID",
    `Refusing to bind the non-loopback host ${host} without authentication: anyone who reaches it could run agents.`,
    "Set CHIDORI_API_KEY, or CHIDORI_ALLOW_UNAUTHENTICATED=1 if something else guards the port.",
  );
}

/** Reads `--tls-cert` and `--tls-key`, and checks that they make a pair. */
export function readTls(certPath: string | undefined, keyPath: string | undefined): Tls | undefined {
  if (certPath === undefined && keyPath === undefined) return undefined;
  if (certPath === undefined || keyPath === undefined) {
    throw new ChidoriError("INVALID", "TLS needs a certificate and its key.", "Give both --tls-cert and --tls-key.");
  }
  try {
    const tls = { cert: readFileSync(certPath), key: readFileSync(keyPath) };
    process.getBuiltinModule("tls").createSecureContext(tls);
    return tls;
  } catch (error) {
    throw new ChidoriError(
      "INVALID",
      `Cannot use ${certPath} and ${keyPath} for TLS: ${messageOf(error)}.`,
      "Give a PEM certificate and its unencrypted PEM key.",
    );
  }
}
