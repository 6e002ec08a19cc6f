import { describe, expect, test } from "vitest";
import { loadManifest } from "../../src/manifest/load.ts";
import { project } from "../support/project.ts";

const load = (text, { env = {}, name = "chidori.app.yml" } = {}) =>
  loadManifest({ dir: project({ [name]: text, "a.ts": "", "mon café/b.ts": "" }).dir, env });

const DESK = `name: desk

agents:
  - { name: intake, agent: a.ts, keep_alive: true, inputs: { queue: 1 } }
  - { name: triage, agent: mon café/b.ts, restart: clean, lifetime: transient, poison: fail }
  - { name: loner, agent: a.ts, keep_alive: true }
  - { name: digest, agent: a.ts, schedule: "0 9 * * 7" }
supervisors:
  - { name: inner, children: [triage] }
  - { name: outer, strategy: rest_for_one, period_ms: 5, children: [intake, inner] }
routes:
  - { path: /sessions-ended, agent: intake, signal: ticket }
secrets:
  STRIPE_KEY: { env: STRIPE, hosts: [api.stripe.com] }
`;

test("a manifest becomes trees, lone agents, recipes, routes and secrets, with defaults filled in", async () => {
  expect(await load(DESK, { env: { STRIPE: "sk" } })).toMatchObject({
    name: "desk",
    agents: [
      { name: "loner", input: {}, restart: { mode: "resume", maxRestarts: 3, backoffMs: 2000, poison: "dead-letter" } },
    ],
    supervisors: [
      {
        name: "outer",
        flags: { strategy: "rest_for_one", intensity: 5, periodMs: 5, backoffMs: 1000, maxBackoffMs: 30000 },
        children: [
          { name: "intake", input: { queue: 1 }, lifetime: "permanent", shutdownMs: 5000 },
          { name: "inner", children: [{ name: "triage", lifetime: "transient", restart: { mode: "clean" } }] },
        ],
      },
    ],
    recipes: [{ name: "digest", agent: "a.ts", schedule: "0 9 * * 7", description: null }],
    routes: [{ path: "/sessions-ended", agent: "intake", signal: "ticket" }],
    secrets: [{ key: "STRIPE_KEY", value: "sk", hosts: ["api.stripe.com"] }],
  });
});

test("a byte-order mark, CRLF, tab-indented JSON and empty sections are read like a clean file", async () => {
  const agents = [{ name: "a", agent: "a.ts", keep_alive: true }];
  const json = `\uFEFF${JSON.stringify({ agents }, null, "\t").replaceAll("\n", "\r\n")}`;
  const yaml = "\uFEFFagents:\r\n\r\n  - name: a\r\n    agent: a.ts\r\n    keep_alive: true\r\nroutes:\r\n";
  expect((await load(json, { name: "chidori.app.json" })).agents).toMatchObject([{ name: "a" }]);
  expect((await load(yaml)).agents).toMatchObject([{ name: "a" }]);
  expect(await load("# nothing yet\n")).toMatchObject({ agents: [], routes: [] });
});

test("--app wins over the variable, which wins over the first file found", async () => {
  const files = ["chidori.app.yaml", "chidori.app.json", "env.yml", "flag.yml"];
  const { dir, path } = project(Object.fromEntries(files.map((name) => [name, JSON.stringify({ name })])));
  const env = { CHIDORI_APP_MANIFEST: path("env.yml") };
  expect((await loadManifest({ dir, env, app: path("flag.yml") })).name).toBe("flag.yml");
  expect((await loadManifest({ dir, env })).name).toBe("env.yml");
  expect((await loadManifest({ dir, env: {} })).name).toBe("chidori.app.yaml");
  expect(await loadManifest({ dir: project().dir, env: {} })).toBeUndefined();
  await expect(loadManifest({ dir, env, app: path("gone.yml") })).rejects.toThrow(/gone\.yml/);
});

describe("a violation is refused with its file and line", () => {
  const a = (rest = "") => `agents:\n  - name: a\n    agent: a.ts\n${rest}`;
  const route = (path) => `  - { path: "${path}", agent: a, signal: s }\n`;
  test.each([
    ["an unknown key", a("    keepalive: true"), 4, 'agents[0].keepalive: unknown key. Did you mean "keep_alive"?'],
    ["an unknown section", "name: x\nsupervisor: []", 2, 'Did you mean "supervisors"?'],
    ["a misspelt required key", "agents:\n  - name: a\n    agnet: a.ts", 3, 'Did you mean "agent"?'],
    ["a missing key", "\nagents:\n  - name: a", 3, "agents[0].agent: is required"],
    ["a wrong type", a("    keep_alive: yes please"), 4, "expected boolean"],
    ["a wrong choice", a("    restart: always"), 4, '"never"|"clean"|"resume"'],
    ["a negative number", a("    backoff_ms: -1"), 4, "backoff_ms"],
    ["a bad name", "agents:\n  - { name: a b, agent: a.ts }", 2, "only letters"],
    ["a repeated name", a("supervisors:\n  - name: a"), 5, '"a" is used twice'],
    ["a missing file", "agents:\n  - name: a\n    agent: b.ts", 3, "there is no file"],
    ["a cron field out of range", a('    schedule: "61 * * * *"'), 4, "not a cron schedule"],
    ["too few cron fields", a('    schedule: "* * *"'), 4, "not a cron schedule"],
    ["a date for a schedule", a('    schedule: "2099-01-01T00:00:00"'), 4, "not a cron schedule"],
    ["a schedule that never fires", a('    schedule: "0 0 30 2 *"'), 4, "never fires"],
    ["a schedule with keep_alive", a('    keep_alive: true\n    schedule: "* * * * *"'), 5, "excludes keep_alive"],
    ["a lifetime with no supervisor", a("    lifetime: transient"), 4, "needs a supervisor"],
    ["a missing child", a("supervisors:\n  - name: top\n    children:\n      - a\n      - aa"), 8, 'named "aa"'],
    ["two parents", a("supervisors:\n  - { name: s, children: [a] }\n  - { name: t, children: [a] }"), 6, "already"],
    ["a cycle", "supervisors:\n  - { name: s, children: [t] }\n  - { name: t, children: [s] }", 3, "(s > t > s)"],
    ["its own child", "supervisors:\n  - { name: s, children: [s] }", 2, "(s > s)"],
    ["a reserved route", `routes:\n${route("/sessions/x")}`, 2, "reserved"],
    ["a relative route", `routes:\n${route("hook")}`, 2, 'must start with "/"'],
    ["a repeated route", `routes:\n${route("/x")}${route("/x")}`, 3, "used twice"],
    ["an unset secret", "secrets:\n  KEY: { env: UNSET, hosts: [example.com] }", 2, "UNSET is not set"],
    ["a URL for a host", "secrets:\n  KEY: { env: X, hosts: ['https://example.com'] }", 2, "no scheme"],
    ["a repeated key", "name: a\nname: b", 2, "unique"],
    ["broken syntax", "name: a\nagents: [", 2, "]"],
    ["a list at the top", "- a", 1, "expected object"],
  ])("%s", async (_, text, line, words) => {
    const { code, message } = await load(text).catch((error) => error);
    expect(code).toBe("INVALID");
    expect(message.split("\n").find((fault) => fault.includes(words))).toContain(`chidori.app.yml:${line}: `);
  });
});
