import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, project } from "../support/project.ts";
import { FAILURE } from "./support.ts";

/** Renders each `[source, vars?, options?]` in one run, in turn. */
async function render(calls, files = {}) {
  const body = `const results = []; for (const call of input.calls) results.push(await failure(chidori.template(...call))); return results;`;
  const app = project({ "agent.ts": agent(body, FAILURE), "calls.json": JSON.stringify({ calls }), ...files });
  const results = await app.json(["run", "agent.ts", "--untrusted", "-i", "@calls.json"]);
  return results.map((result) => result.resolved ?? result);
}

test("Jinja's statements, filters and tests work", async () => {
  const vars = {
    s: " aB c ",
    n: [3, 1, 3],
    o: { b: 2, a: 1 },
    people: [
      { name: "Ann", on: true },
      { name: "Bo", on: false },
    ],
  };
  const cases = {
    "{a} <{{ '<&>' }}>\n": "{a} <<&>>",
    "  {% for i in n %}\n{{ loop.index }}:{{ i }}\n  {% else %}\nnone\n  {% endfor %}\n": "1:3\n2:1\n3:3\n",
    "{% if x %}a{% elif x is defined %}b{% else %}{{ x|default('c') ~ x|d('d') }}{% endif %}": "cd",
    "{% set a = 1 + 2 %}{{ a if 3 in n and not x }} {#- no -#} {% raw %}{{ b }}{% endraw %}": "3{{ b }}",
    "{% macro m(a) %}{{ a }}{{ caller() }}{% endmacro %}{% call m(1) %}2{% endcall %}": "12",
    "{% with a = n[1:] %}{% filter upper %}x{{ a|join }}{% endfilter %}{% endwith %}": "X13",
    "{% set t = namespace(v=0) %}{% for i in range(4) %}{% set t.v = t.v + i %}{% endfor %}{{ dict(a=t.v).a }}": "6",
    "{{ s|trim|upper }} {{ s|trim|lower }} {{ s|trim|title }} {{ s|trim|capitalize }} {{ s|replace(' ', '') }}":
      "AB C ab c Ab C Ab c aBc",
    "{{ n|length }}{{ n|count }}{{ n|first }}{{ n|last }}{{ n|min }}{{ n|max }}{{ n|sum }}": "3333137",
    "{{ n|sort|reverse|unique|list }} {{ n|select('eq', 3)|list }} {{ n|reject('gt', 2)|list }}": "[3, 1] [3, 3] [1]",
    "{{ people|selectattr('on')|map(attribute='name')|join }} {{ people|rejectattr('on')|first|attr('name') }}":
      "Ann Bo",
    "{% for k, v in o|items %}{{ k }}{{ v }}{% endfor %} {{ o|dictsort|first|first }} {{ o.items()|length }}":
      "a1b2 a 2",
    "{{ '2'|int + '.5'|float }} {{ 1|string }} {{ 0|bool }} {{ 1.26|round(1) }} {{ (-2)|abs }}": "2.5 1 false 1.3 2",
    "{{ 'a,b'|split(',')|last }} {{ 'a\\nb'|lines|length }} {{ n|batch(2)|list }} {{ n|slice(3)|length }}":
      "b 2 [[3, 1], [3]] 3",
    "{% for on, group in people|groupby('on') %}{{ on }}{{ group|length }}{% endfor %}": "false1true1",
    "{{ '<'|escape }}{{ '<'|e }}{{ '<'|safe }} {{ 'a\\nb'|indent(2) }}": "&lt;&lt;< a\n  b",
    "{{ [x is undefined, none is none, true is boolean, 1 is number, s is string, n is sequence, n is iterable, o is mapping]|unique }}":
      "[true]",
    "{{ [1 is odd, 2 is even, 6 is divisibleby(3), 'ab' is startingwith('a'), 'ab' is endingwith('b'), 1 is in(n)]|unique }}":
      "[true]",
    "{{ [1 is eq(1), 1 is ne(2), 1 is lt(2), 1 is le(1), 2 is gt(1), 2 is ge(2)]|unique }}": "[true]",
  };
  expect(await render(Object.keys(cases).map((source) => [source, vars]))).toEqual(Object.values(cases));
});

test("files include, extend and import others from the first file's directory, however they were saved", async () => {
  const files = {
    "my prompts/page.html.j2": `{% extends "base.j2" %}{% block b %}{% include "parts/" ~ part ~ ".md" %}
{%- include "absent.j2" ignore missing %}{% from "macros.j2" import hi %}{{ hi("<") }}{% raw %}{% include "x" %}{% endraw %}{% endblock %}`,
    "my prompts/base.j2": "\uFEFF{% if true %}\r\n[{% block b %}{% endblock %}]\r\n{% endif %}\r\nend\r\n",
    "my prompts/parts/é.md": `{% include ["absent.j2", "word.txt"] %}`,
    "my prompts/word.txt": "word {{ part }} ",
    "my prompts/macros.j2": "{% macro hi(a) %}hi {{ a }}{% endmacro %}",
  };
  const calls = [
    ["my prompts/page.html.j2", { part: "é" }],
    ["my prompts/word.txt", { part: 1 }, { source: "file" }],
    ["see a.j2", {}, { source: "inline" }],
  ];
  expect(await render(calls, files)).toEqual(['[word é hi <{% include "x" %}]\nend', "word 1 ", "see a.j2"]);
});

test("a failure names its cause and line, only templates can be read, and a runaway fails alone", async () => {
  const outside = project({ "other.j2": "private" });
  const files = {
    "row.j2": "\n{{ row.nam }}",
    ".env": "KEY=private",
    ".hidden/a.j2": "private",
    "keys.json": "private",
  };
  const cases = [
    [["a\n{{ topic }}"], /Failed to render.*`topic`.*line 2/],
    [["{% for a in things %}{% endfor %}"], /Failed to render.*`things`.*line 1/],
    [["{{ user.address.city }}", { user: {} }], /Failed to render.*`user.address.city`/],
    [["{% for row in rows %}{% include 'row.j2' %}{% endfor %}", { rows: [{}] }], /`row.nam` \(row.j2, line 2\)/],
    [["{% if %}"], /Failed to parse.*line 1/],
    [["absent.jinja"], /Failed to read template file absent.jinja/],
    [["{% include 'absent.j2' %}"], /Failed to read template file absent.j2/],
    [[".env", {}, { source: "file" }], /Failed to read template file/],
    [["{% include 'keys.json' %}"], /Failed to read template file/],
    [["{% include '.hidden/a.j2' %}"], /Failed to read template file/],
    [[outside.path("other.j2")], /Failed to read template file/],
    [[`../${outside.dir.split("/").at(-1)}/other.j2`], /Failed to read template file/],
    [["{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"], /out of fuel/],
    [["{{ 'x' * 2000000000 }}"], /more than 256 MiB/],
    [["{{ ([1] * 2000000000)|sum }}"], /took more than/],
    [["still {{ 'well' }}"], /^still well$/],
  ];
  const results = await render(
    cases.map(([call]) => call),
    files,
  );
  expect(results).toEqual(cases.map(([, pattern]) => expect.stringMatching(pattern)));
});

test("a template beside the agent's directory renders, and replay needs no template file", async () => {
  const body = `return [await chidori.template("../prompts/a.jinja", { at: new Date(0) }), await chidori.template("b" + ".j2")];`;
  const app = project({ "agents/agent.ts": agent(body), "prompts/a.jinja": "{{ at }}", "agents/b.j2": "b" });
  const live = await app.cli(["run", "agents/agent.ts"]);
  expect(JSON.parse(live.stdout || "null"), live.stderr).toEqual(["1970-01-01T00:00:00.000Z", "b"]);
  for (const path of ["prompts", "agents/b.j2"]) rmSync(app.path(path), { recursive: true });
  expect((await app.cli(["resume", live.runId, "-d", "agents"])).stdout).toBe(live.stdout);
});
