import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { REPO } from "../support/project.ts";
import { pages, readPage } from "./manual.ts";

/** As GitHub derives them from headings. */
const anchorsOf = (path) =>
  [...readPage(path).prose.matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );

const links = pages.flatMap(({ path, prose }) =>
  [...prose.replace(/`[^`]*`/g, "").matchAll(/\]\((?![a-z]+:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, file, anchor]) => ({
    from: path,
    to: file ? join(dirname(path), decodeURI(file)) : path,
    anchor,
  })),
);

test("every relative link leads to a file, and every anchor to a heading", () => {
  const resolves = ({ to, anchor }) => existsSync(join(REPO, to)) && (!anchor || anchorsOf(to).includes(anchor));
  expect(links.filter((link) => !resolves(link))).toEqual([]);
});

test("the README links to every page of the manual", () => {
  const listed = links.filter(({ from }) => from === "README.md").map(({ to }) => to);
  expect(pages.map(({ path }) => path).filter((path) => path.startsWith("docs/") && !listed.includes(path))).toEqual(
    [],
  );
});
