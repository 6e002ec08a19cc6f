import * as fc from "fast-check";
import { expect, test } from "vitest";
import { decide, PROFILES, resolvePolicy } from "../../src/effects/policy.ts";
import { ChidoriError } from "../../src/errors.ts";
import { project } from "../support/project.ts";

const parse = (policy) => resolvePolicy({}, { CHIDORI_POLICY: JSON.stringify(policy) }, "untrusted");
const answer = (policy, target, args = {}) => decide([policy], target, args).decision;
const allowing = (match_args) => parse({ rules: [{ target: "*", decision: "always_allow", match_args }] });
const denying = (match_args) =>
  parse({ rules: [{ target: "*", decision: "never_allow", match_args }], default: "always_allow" });

test("the first source that is present wins", () => {
  const app = project({ "my policy.json": '\uFEFF{\r\n"default": "ask_before", "default_reason": "file"\r\n}\r\n' });
  const profile = { CHIDORI_POLICY_PROFILE: "supervised" };
  const inline = { ...profile, CHIDORI_POLICY: '{"default_reason":"inline"}' };
  const file = { ...inline, CHIDORI_POLICY_FILE: app.path("my policy.json") };
  expect(resolvePolicy({ untrusted: true }, file, "supervised")).toBe(PROFILES.untrusted);
  expect(resolvePolicy({ trusted: true }, file, "untrusted").default_reason).toBe("file");
  expect(resolvePolicy({ trusted: true }, inline, "untrusted").default_reason).toBe("inline");
  expect(resolvePolicy({ trusted: true }, profile, "untrusted")).toBe(PROFILES.supervised);
  expect(answer(resolvePolicy({ trusted: true }, {}, "untrusted"), "http")).toBe("always_allow");
  expect(resolvePolicy({}, {}, "untrusted")).toBe(PROFILES.untrusted);
});

test.each([
  [{ CHIDORI_POLICY: "{" }, "CHIDORI_POLICY is not valid JSON"],
  [{ CHIDORI_POLICY: "[]" }, "must be an object"],
  [{ CHIDORI_POLICY: '{"rule":[]}' }, 'unknown key "rule"'],
  [{ CHIDORI_POLICY: '{"default":"allow"}' }, 'default is "allow"'],
  [{ CHIDORI_POLICY: '{"rules":[{"target":"http"}]}' }, "rules[0].decision"],
  [{ CHIDORI_POLICY: '{"rules":[{"target":"tool:*","decision":"never_allow"}]}' }, "rules[0].target"],
  [{ CHIDORI_POLICY: '{"rules":[{"target":"http","decision":"never_allow","args":{}}]}' }, 'unknown key "args"'],
  [
    { CHIDORI_POLICY: '{"rules":[{"target":"http","decision":"never_allow","match_args":{"url_prefix":"a.com"}}]}' },
    "match_args.url_prefix",
  ],
  [{ CHIDORI_POLICY_FILE: "no/such/policy.json" }, "CHIDORI_POLICY_FILE"],
  [{ CHIDORI_POLICY_PROFILE: "constructor" }, "CHIDORI_POLICY_PROFILE"],
])("%j is refused", (env, message) => {
  expect(() => resolvePolicy({ trusted: true }, env, "untrusted")).toThrow(message);
});

test("the first matching rule decides, and an omitted default denies", () => {
  const policy = parse({
    rules: [
      { target: "tool:pay", decision: "ask_before", match_args: { to: { bank: "X" } }, reason: "abroad" },
      { target: "tool:pay", decision: "always_allow" },
    ],
  });
  expect(decide([policy], "tool:pay", { to: { bank: "X", id: 1 } })).toEqual({
    decision: "ask_before",
    reason: "abroad",
  });
  expect(answer(policy, "tool:pay", { to: { bank: "Y" } })).toBe("always_allow");
  expect(answer(policy, "tool:payroll")).toBe("never_allow");
});

test("a string matches as a substring only in a rule that restricts", () => {
  expect(answer(denying({ path: "secret" }), "workspace:read", { path: "a/secret.txt" })).toBe("never_allow");
  expect(answer(allowing({ path: "notes" }), "workspace:read", { path: "notes/../x" })).toBe("never_allow");
  expect(answer(allowing({ ids: [1] }), "tool:t", { ids: [1, 2] })).toBe("never_allow");
  expect(answer(allowing({ url: "https://a.test" }), "http", { url: "https://a.test/" })).toBe("always_allow");
});

test.each([
  ["https://api.test/v1/users?x=1", true, true],
  ["https://API.test:443/v1/", true, true],
  ["https://api.test./v1/x", true, true],
  ["https://api.test.evil.test/v1/", false, false],
  ["https://api.test@evil.test/v1/", false, false],
  ["https://evil.test/?https://api.test/v1/", false, false],
  ["http://api.test/v1/", false, false],
  ["https://api.test:8443/v1/", false, false],
  ["https://api.test/v1/../admin", false, false],
  ["https://api.test/v1/%2e%2e/admin", false, false],
  ["https://api.test/v1/..%2fadmin", false, true],
  ["https://api.test/%761/x", false, true],
  ["https://api.test//v1/x", false, true],
])("url_prefix on %s: allows %s, denies %s", (url, allows, denies) => {
  const prefix = { url_prefix: "https://api.test/v1/" };
  expect(answer(allowing(prefix), "http", { url }) === "always_allow").toBe(allows);
  expect(answer(denying(prefix), "http", { url }) === "never_allow").toBe(denies);
});

const ORDER = ["always_allow", "ask_before", "never_allow"];
const decision = fc.constantFrom(...ORDER);
const target = fc.constantFrom("*", "http", "tool:x", "workspace:read");
const pattern = fc.dictionary(fc.constantFrom("url", "url_prefix", "path", "__proto__"), fc.jsonValue());
const sometimesJunk = (arbitrary) => fc.oneof({ arbitrary, weight: 9 }, { arbitrary: fc.jsonValue(), weight: 1 });

test("any text is a policy that can decide, or is refused with a message", async () => {
  const rule = fc.record(
    { target: sometimesJunk(target), decision: sometimesJunk(decision), match_args: sometimesJunk(pattern) },
    { requiredKeys: ["target", "decision"] },
  );
  const policy = fc.record({
    rules: sometimesJunk(fc.array(rule, { maxLength: 3 })),
    default: sometimesJunk(decision),
  });
  const text = fc.oneof(policy.map(JSON.stringify), fc.json(), fc.string({ minLength: 1 }));
  let accepted = 0;
  const property = fc.property(text, target, fc.oneof(pattern, fc.jsonValue()), (CHIDORI_POLICY, name, args) => {
    let parsed: ReturnType<typeof resolvePolicy>;
    try {
      parsed = resolvePolicy({}, { CHIDORI_POLICY }, "untrusted");
    } catch (error) {
      return error instanceof ChidoriError && error.message.includes("CHIDORI_POLICY");
    }
    accepted++;
    return ORDER.includes(answer(parsed, name, args));
  });
  await fc.assert(property, { seed: 7, numRuns: 2000 });
  expect(accepted).toBeGreaterThan(100);
});

test("of several policies, the strictest answer applies", async () => {
  const policy = fc.record({ rules: fc.array(fc.record({ target, decision })), default: decision });
  const property = fc.property(fc.array(policy, { minLength: 1 }), (policies) => {
    const strictest = Math.max(...policies.map((one) => ORDER.indexOf(answer(one, "http"))));
    return decide(policies, "http", {}).decision === ORDER[strictest];
  });
  await fc.assert(property, { seed: 7 });
});
