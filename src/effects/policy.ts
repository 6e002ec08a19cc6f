// Which effects may leave the process. Pure, but for reading the policy's file.
import { posix } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { isDeepStrictEqual } from "node:util";
import { ChidoriError, messageOf } from "../errors.ts";
import { isObject, type Json } from "../protocol/json.ts";
import type { Decision, Policy } from "../protocol/settings.ts";
import { parseJson, readJson } from "../text.ts";
import { bareHost } from "./hostname.ts";
import { parsePolicy } from "./policy-schema.ts";

export interface Verdict {
  decision: Decision;
  reason?: string;
}

const readOnly: Policy["rules"] = ["workspace:list", "workspace:read", "workspace:manifest"].map((target) => ({
  target,
  decision: "always_allow",
}));

export const PROFILES = {
  untrusted: {
    rules: readOnly,
    default: "never_allow",
    default_reason: "the untrusted profile only reads the workspace; allow more with --trusted or CHIDORI_POLICY",
  },
  supervised: { rules: readOnly, default: "ask_before" },
} as const satisfies Record<string, Policy>;

export const TRUSTED: Policy = { default: "always_allow" };

/** The policy of the first source that is present. Throws if that source is unreadable or malformed. */
export function resolvePolicy(
  flags: { trusted?: boolean | undefined; untrusted?: boolean | undefined },
  env: NodeJS.ProcessEnv,
  fallback: keyof typeof PROFILES,
): Policy {
  const { CHIDORI_POLICY_FILE: file, CHIDORI_POLICY: inline, CHIDORI_POLICY_PROFILE: profile } = env;
  if (flags.untrusted) return PROFILES.untrusted;
  if (file) return parsePolicy(readPolicyFile(file), `CHIDORI_POLICY_FILE (${file})`);
  if (inline) return parsePolicy(parseJson(inline, "CHIDORI_POLICY"), "CHIDORI_POLICY");
  if (profile === "untrusted" || profile === "supervised") return PROFILES[profile];
  if (profile) {
    throw new ChidoriError("INVALID", `CHIDORI_POLICY_PROFILE is "${profile}".`, "Use untrusted or supervised.");
  }
  return flags.trusted ? TRUSTED : PROFILES[fallback];
}

function readPolicyFile(path: string): Json {
  try {
    return readJson(path);
  } catch (error) {
    throw new ChidoriError("INVALID", `Invalid policy in CHIDORI_POLICY_FILE. ${messageOf(error)}`);
  }
}

const STRICTNESS: Record<Decision, number> = { always_allow: 0, ask_before: 1, never_allow: 2 };

/** The strictest of the policies' answers. No policy at all allows nothing. */
export function decide(policies: readonly Policy[], target: string, args: Json): Verdict {
  let strictest: Verdict | undefined;
  for (const policy of policies) {
    const verdict = decideOne(policy, target, args);
    if (!strictest || STRICTNESS[verdict.decision] > STRICTNESS[strictest.decision]) strictest = verdict;
  }
  return strictest ?? { decision: "never_allow" };
}

export const denialMessage = (target: string, reason?: string | null): string =>
  `policy: \`${target}\` denied${reason ? ` (${reason})` : ""}`;

function decideOne(policy: Policy, target: string, args: Json): Verdict {
  for (const { target: named, decision, match_args, reason } of policy.rules ?? []) {
    if (named !== target && named !== "*") continue;
    if (match_args == null || matches(match_args, args, decision !== "always_allow")) return { decision, reason };
  }
  return { decision: policy.default ?? "never_allow", reason: policy.default_reason };
}

/** A rule that restricts matches `broadly`: in doubt, it applies and a rule that allows does not. */
function matches(pattern: Json, value: Json | undefined, broadly: boolean): boolean {
  if (typeof pattern === "string" && typeof value === "string") {
    return broadly ? value.includes(pattern) : value === pattern;
  }
  if (!isObject(pattern)) return isDeepStrictEqual(pattern, value);
  if (!isObject(value)) return false;
  return Object.entries(pattern).every(([key, expected]) => {
    if (key === "url_prefix") return isUnder(String(expected), value.url, broadly);
    if (!Object.hasOwn(value, key)) return false;
    // A request's URL reaches the policy normalised, so `https://a.com` in a rule must also mean `https://a.com/`.
    if (key === "url" && typeof expected === "string" && URL.parse(expected)?.href === value.url) return true;
    return matches(expected, value[key], broadly);
  });
}

function isUnder(prefixText: string, urlText: Json | undefined, broadly: boolean): boolean {
  const prefix = URL.parse(prefixText);
  const url = typeof urlText === "string" ? URL.parse(urlText) : null;
  if (!prefix || !url || originOf(prefix) !== originOf(url)) return false;
  // Servers differ on whether `%2F` and `//` separate segments, so both readings of the path count.
  const asSent = url.pathname.startsWith(prefix.pathname);
  const asDecoded = decodedPath(url).startsWith(decodedPath(prefix));
  return broadly ? asSent || asDecoded : asSent && asDecoded;
}

const originOf = (url: URL): string => `${url.protocol}//${bareHost(url.hostname)}:${url.port}`;

const decodedPath = (url: URL): string => posix.normalize(percentDecode(url.pathname).replaceAll("\\", "/"));
