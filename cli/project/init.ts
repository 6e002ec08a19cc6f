import { lstatSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ChidoriError } from "../../src/errors.ts";
import { packagePath } from "../../src/paths.ts";
import { readText } from "../../src/text.ts";
import { say } from "../support/output.ts";
import { choose } from "./menu.ts";

const TEMPLATES = [
  { name: "docs", summary: "chat with Chidori's manual", next: "chidori chat agent.ts" },
  { name: "chat", summary: "a conversational assistant", next: "chidori chat agent.ts" },
  {
    name: "worker",
    summary: "an agent that works on a task with tools",
    next: 'chidori run agent.ts -i task="Summarise README.md"',
  },
];

/** Every page of the manual, as one file. */
function manual(): string {
  const pages = readdirSync(packagePath("docs")).filter((name) => name.endsWith(".md"));
  return ["README.md", ...pages.sort().map((name) => `docs/${name}`)]
    .map((page) => `<!-- ${page} -->\n\n${readText(packagePath(page))}`)
    .join("\n");
}

export async function init(dir = ".", options: { template?: string }): Promise<void> {
  const template =
    TEMPLATES.find(({ name }) => name === options.template) ??
    (await choose("Which template?", TEMPLATES, "Name one with --template."));

  const files = new Map(
    ["agent.ts", "README.md"].map((name) => [name, readText(packagePath("templates", template.name, name))]),
  );
  if (template.name === "docs") files.set("docs/chidori.md", manual());

  const paths = [...files.keys()].map((name) => join(dir, name));
  const taken = paths.filter((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken.length > 0) {
    const cause = `${taken.join(" and ")} already exist${taken.length > 1 ? "" : "s"}, so nothing was written.`;
    throw new ChidoriError("ALREADY_EXISTS", cause, "Name a new directory, as in `chidori init my-agent`.");
  }
  for (const path of paths) mkdirSync(dirname(path), { recursive: true });
  for (const [name, text] of files) writeFileSync(join(dir, name), text, { flag: "wx" });

  say(`Created ${paths.join(", ")}.\n\nNext${dir === "." ? "" : `, in ${dir}`}:`);
  say(`  chidori model-login    # unless ANTHROPIC_API_KEY or OPENAI_API_KEY is set\n  ${template.next}`);
}
