// Agent code holds placeholders. Their values live here, go out only to the hosts that each one names, and are
// scrubbed from whatever comes back.
import { ChidoriError } from "../errors.ts";
import { isObject, type Json, type JsonObject } from "../protocol/json.ts";
import { parseJson } from "../text.ts";
import { bareHost } from "./hostname.ts";

export interface Secret {
  /** Its name, shown in place of its value. */
  key: string;
  value: string;
  /** Exact host names, or `*.suffix`. */
  allowedHosts?: readonly string[];
  allowAnyHost?: boolean;
}

export const PLACEHOLDER_PREFIX = "__CHIDORI_SECRET__";
const PLACEHOLDER = `${PLACEHOLDER_PREFIX}[\\w.-]+?__`;
/** A shorter part or encoding of a value would also turn up by chance. */
const SHORTEST_DERIVED_FORM = 8;

export class Secrets {
  readonly #fixed: ReadonlyMap<string, Secret>;
  #declared = new Map<string, Secret>();
  /** The marker for every form of every value ever held: a reply may echo one that a reload has just replaced. */
  readonly #markers = new Map<string, string>();
  #forms: RegExp | undefined;
  #placeholders = new RegExp(PLACEHOLDER, "g");

  constructor(byPlaceholder: ReadonlyMap<string, Secret> = new Map()) {
    this.#fixed = byPlaceholder;
    this.#index();
  }

  static fromEnv(env: NodeJS.ProcessEnv): Secrets {
    const entries = Object.entries(objectIn(env, "CHIDORI_SECRET_ENV"));
    return new Secrets(new Map(entries.map(([placeholder, entry]) => [placeholder, parseSecret(placeholder, entry)])));
  }

  /** Replaces the secrets that the manifest declares. A placeholder depends on the key alone, so runs replay. */
  declare(secrets: readonly Secret[]): void {
    this.#declared = new Map(secrets.map((secret) => [`${PLACEHOLDER_PREFIX}${secret.key}__`, secret]));
    this.#index();
  }

  /** What the manifest's secrets add to the guest's `process.env`. */
  agentEnv(): Record<string, string> {
    return Object.fromEntries([...this.#declared].map(([placeholder, { key }]) => [key, placeholder]));
  }

  /** There is nothing to scrub. */
  get isEmpty(): boolean {
    return this.#forms === undefined;
  }

  /** Puts values in place of placeholders, in text bound for `hostname`. Throws if one of them may not go there. */
  fill(text: string, hostname: string, encode: (value: string) => string = String): string {
    return text.replace(this.#placeholders, (placeholder) => {
      const secret = this.#find(placeholder);
      if (secret.allowAnyHost || secret.allowedHosts?.some((allowed) => hostMatches(allowed, hostname))) {
        return encode(secret.value);
      }
      const hosts = secret.allowedHosts?.join(", ") || "none";
      throw new ChidoriError("INVALID", `secret ${secret.key} is not allowed for host ${hostname} (allowed: ${hosts})`);
    });
  }

  /** The host of a secret that is a whole URL, such as a webhook's, if `url` starts with one. */
  hostOfSecretUrl(url: string): string | undefined {
    const [first] = url.matchAll(this.#placeholders);
    return first?.index === 0 ? URL.parse(this.#find(first[0]).value)?.hostname : undefined;
  }

  /** Replaces each value, plain or encoded, with `[REDACTED:<key>]`. */
  redact(text: string): string {
    return this.#forms ? text.replace(this.#forms, (form) => this.#markers.get(form) as string) : text;
  }

  redactJson(value: Json): Json {
    if (typeof value === "string") return this.redact(value);
    if (Array.isArray(value)) return value.map((item) => this.redactJson(item));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.redact(key), this.redactJson(item)]));
  }

  #find(placeholder: string): Secret {
    const secret = this.#declared.get(placeholder) ?? this.#fixed.get(placeholder);
    if (secret) return secret;
    const remedy = "Add it to CHIDORI_SECRET_ENV or to the manifest's secrets.";
    throw new ChidoriError("INVALID", `unknown secret placeholder ${placeholder}.`, remedy);
  }

  #index(): void {
    const all = [...this.#fixed, ...this.#declared];
    for (const [, { key, value }] of all) {
      const marker = `[REDACTED:${key}]`;
      // The marker stands for itself, so that scrubbing twice changes nothing.
      if (value) for (const form of [marker, ...partsOf(value).flatMap(formsOf)]) this.#markers.set(form, marker);
    }
    if (this.#markers.size > 0) this.#forms = new RegExp(anyOf([...this.#markers.keys()]).join("|"), "g");
    this.#placeholders = new RegExp([...anyOf(all.map(([placeholder]) => placeholder)), PLACEHOLDER].join("|"), "g");
  }
}

/** The guest's whole `process.env`. */
export function guestEnv(env: NodeJS.ProcessEnv, secrets: Secrets): Record<string, string> {
  const entries = Object.entries(objectIn(env, "CHIDORI_AGENT_ENV"));
  const texts = entries.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
  return { ...Object.fromEntries(texts), ...secrets.agentEnv() };
}

function objectIn(env: NodeJS.ProcessEnv, variable: string): JsonObject {
  const value = parseJson(env[variable] || "{}", variable);
  if (isObject(value)) return value;
  throw new ChidoriError("INVALID", `${variable} must be a JSON object.`);
}

function parseSecret(placeholder: string, entry: Json): Secret {
  if (!new RegExp(`^${PLACEHOLDER}$`).test(placeholder)) {
    // The key is not quoted: it may be the value, put in the wrong place.
    throw new ChidoriError("INVALID", `Each key of CHIDORI_SECRET_ENV must have the form ${PLACEHOLDER_PREFIX}<id>__.`);
  }
  const { key, value, allowedHosts = [], allowAnyHost = false, ...rest } = isObject(entry) ? entry : ({} as JsonObject);
  const hasHosts = Array.isArray(allowedHosts) && allowedHosts.every((host) => typeof host === "string");
  const isKnown = Object.keys(rest).length === 0;
  if (
    typeof key === "string" &&
    typeof value === "string" &&
    hasHosts &&
    typeof allowAnyHost === "boolean" &&
    isKnown
  ) {
    return { key, value, allowedHosts, allowAnyHost };
  }
  const shape = "{ key: string, value: string, allowedHosts?: string[], allowAnyHost?: boolean }";
  throw new ChidoriError("INVALID", `In CHIDORI_SECRET_ENV, ${placeholder} must be ${shape}.`);
}

function hostMatches(allowed: string, hostname: string): boolean {
  const host = bareHost(hostname);
  return allowed.startsWith("*.") ? host.endsWith(bareHost(allowed.slice(1))) : host === bareHost(allowed);
}

/** Patterns for literal texts, longest first so that none hides another. */
const anyOf = (texts: string[]): string[] => texts.sort((a, b) => b.length - a.length).map(RegExp.escape);

/** A secret that is a URL reaches its server without the origin, so that is how it comes back. */
function partsOf(value: string): string[] {
  const url = /^https?:/.test(value) ? URL.parse(value) : null;
  const target = url ? url.pathname + url.search : "";
  return target.length >= SHORTEST_DERIVED_FORM ? [value, target] : [value];
}

/** The ways in which a server commonly writes a value back. */
function formsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  const json = JSON.stringify(value).slice(1, -1);
  const asciiJson = json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const whole = value.toWellFormed();
  const percent = [encodeURIComponent(whole), encodeURI(whole), String(new URLSearchParams({ v: value })).slice(2)];
  // Inside a longer base64 text, a value has one of three spellings. The digits that it shares with its neighbours vary.
  const embedded = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString("base64")
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  const hex = bytes.toString("hex");
  const base64 = [bytes.toString("base64"), ...embedded];
  const encoded = [
    hex,
    hex.toUpperCase(),
    ...base64,
    ...base64.map((s) => s.replaceAll("+", "-").replaceAll("/", "_")),
  ];
  return [
    value,
    bytes.toString("latin1"),
    json,
    asciiJson,
    json.replaceAll("/", "\\/"),
    JSON.stringify(json).slice(1, -1),
    ...percent,
    ...percent.map((form) => form.replace(/%../g, (code) => code.toLowerCase())),
    ...encoded.filter((form) => form.length >= SHORTEST_DERIVED_FORM),
  ];
}
