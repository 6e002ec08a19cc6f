// Checks a policy by hand: every command resolves one as it starts, and a schema library would double that time.
import { ChidoriError } from "../errors.ts";
import { isObject, type Json, type JsonObject } from "../protocol/json.ts";
import type { Policy } from "../protocol/settings.ts";

const DECISIONS: readonly unknown[] = ["always_allow", "ask_before", "never_allow"];
const TARGETS = /^(\*|http|tool:[^*]+|workspace:(list|manifest|read|write|delete)|app_data:(write|query))$/;

/** `source` names where the policy came from. A misspelling is refused, since ignoring it could drop a denial. */
export function parsePolicy(value: Json, source: string): Policy {
  const refuse = (problem: string): never => {
    throw new ChidoriError("INVALID", `Invalid policy in ${source}: ${problem}.`);
  };
  const object = (item: Json, name: string, keys: string[]): JsonObject => {
    if (!isObject(item)) return refuse(`${name} must be an object`);
    const unknown = Object.keys(item).find((key) => !keys.includes(key));
    return unknown === undefined ? item : refuse(`unknown key "${unknown}" in ${name}; use ${keys.join(", ")}`);
  };
  const checkDecision = (item: Json | undefined, name: string) => {
    if (!DECISIONS.includes(item)) refuse(`${name} is ${JSON.stringify(item)}; use ${DECISIONS.join(", ")}`);
  };
  const checkReason = (item: Json | undefined, name: string) => {
    if (item != null && typeof item !== "string") refuse(`${name} must be a string`);
  };
  const checkPattern = (item: Json | undefined, name: string) => {
    if (!isObject(item)) return;
    for (const [key, inner] of Object.entries(item)) {
      if (key !== "url_prefix") checkPattern(inner, `${name}.${key}`);
      else if (typeof inner !== "string" || !/^https?:$/.test(URL.parse(inner)?.protocol ?? "")) {
        refuse(`${name}.url_prefix must be a whole URL, such as https://api.example.com/v1/`);
      }
    }
  };

  const policy = object(value, "the policy", ["rules", "default", "default_reason"]);
  if (policy.default !== undefined) checkDecision(policy.default, "default");
  checkReason(policy.default_reason, "default_reason");
  const rules = policy.rules ?? [];
  if (!Array.isArray(rules)) return refuse("rules must be a list");
  for (const [index, item] of rules.entries()) {
    const name = `rules[${index}]`;
    const rule = object(item, name, ["target", "decision", "match_args", "reason"]);
    if (typeof rule.target !== "string" || !TARGETS.test(rule.target)) {
      refuse(
        `${name}.target is ${JSON.stringify(rule.target)}; use "*" or one exact target: http, tool:<name>, ` +
          "workspace:<list|manifest|read|write|delete>, app_data:<write|query>",
      );
    }
    checkDecision(rule.decision, `${name}.decision`);
    checkReason(rule.reason, `${name}.reason`);
    if (rule.match_args != null && !isObject(rule.match_args)) refuse(`${name}.match_args must be an object`);
    checkPattern(rule.match_args, `${name}.match_args`);
  }
  return policy as Policy;
}
