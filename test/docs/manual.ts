// The manual, as pages of prose and fenced blocks. After its language, a fence may say:
//
//   title="a.ts"   the block is that file, in the page's directory
//   run            the shell block is run, after the page's earlier ones, and must print the lines that it shows
//   fragment       the TypeScript is not type-checked
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { REPO } from "../support/project.ts";

const FENCED = /^( *)```(.*)\n([\s\S]*?)^ *```$/gm;

export function readPage(path) {
  const source = readFileSync(join(REPO, path), "utf8");
  const blocks = [...source.matchAll(FENCED)].map(({ 1: indent, 2: fence, 3: text, index }) => {
    const [language, ...marks] = fence.split(" ");
    return {
      language,
      marks,
      title: /title="(.+?)"/.exec(fence)?.[1],
      text: text.replace(new RegExp(`^${indent}`, "gm"), ""),
      line: source.slice(0, index).split("\n").length,
    };
  });
  return { path, source, blocks, prose: source.replace(FENCED, "") };
}

export const pages = globSync(["README.md", "docs/*.md", "examples/*/README.md"], { cwd: REPO }).sort().map(readPage);

/** The blocks that stand for a file, by its name. */
export const filesOf = ({ blocks }) =>
  Object.fromEntries(blocks.filter(({ title }) => title).map(({ title, text }) => [title, text]));

/** A shell block's commands, each with the lines shown as its output. */
export function stepsOf({ language, text }) {
  if (language !== "sh" && language !== "console") return [];
  const steps = [];
  for (const line of text.replaceAll("\\\n", "").split("\n").filter(Boolean)) {
    if (language === "sh" || line.startsWith("$ ")) steps.push({ command: line.replace(/^\$ /, ""), shown: [] });
    else steps.at(-1).shown.push(line);
  }
  return steps.filter(({ command }) => !command.startsWith("#"));
}
