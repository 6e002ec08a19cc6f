import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { REPO } from "../support/project.ts";
import { pages, stepsOf } from "./manual.ts";

// The real entry points declare their commands, and hand them over here instead of running one.
const programs = vi.hoisted(() => ({}));
vi.mock("../../cli/support/program.ts", async (original) => ({
  ...(await original()),
  runProgram: (program) => (programs[program.name()] = program),
}));
await import("../../cli/chidori.ts");
await import("../../cli/chidorid.ts");

const INVOCATION = /(?:^|[|;&(] *|\bnpx |\bsudo -u \w+ |\bexec \w+ |\b[A-Z_]+=\S* )(chidorid?)(?= |$)([^|;&#]*)/g;

/** The command lines in a page's shell blocks and code spans, as words. A quoted word is only a value. */
function commandLinesOf({ blocks, prose }) {
  const spans = [...prose.matchAll(/`([^`]+)`/g)].map(([, span]) => span.replaceAll("\n", " "));
  return [...blocks.flatMap(stepsOf).map(({ command }) => command), ...spans].flatMap((text) =>
    [...text.replace(/'[^']*'|"[^"]*"/g, "value").matchAll(INVOCATION)].map(([, name, rest]) => [
      name,
      ...rest.split(/[\s[\]]+/).filter(Boolean),
    ]),
  );
}

/** The first word that is no command or flag where it stands. */
function unknownWord([name, ...words]) {
  let command = programs[name];
  while (words.length > 0) {
    const word = words.shift();
    const help = command.createHelp();
    if (/^--?[a-z]/i.test(word)) {
      const option = help.visibleOptions(command).find(({ short, long }) => [short, long].includes(word.split("=")[0]));
      if (!option) return word;
      if (option.required && !word.includes("=") && !words[0]?.startsWith("--")) words.shift();
    } else if (command.commands.length > 0 && /^[a-z]/.test(word) && word !== "help") {
      command = command.commands.find((sub) => [sub.name(), ...sub.aliases()].includes(word));
      if (!command) return word;
    }
  }
}

test("the check finds a wrong command, subcommand or flag", () => {
  const prose = "`chidori rnu a.ts`, `A=1 chidori agents sned`, `chidori run a.ts [--trustd]`, `chidorid -v --dir -x`";
  expect(commandLinesOf({ blocks: [], prose }).map(unknownWord)).toEqual(["rnu", "sned", "--trustd", undefined]);
});

test("every command line in the manual names real commands and flags", () => {
  const faults = pages.flatMap((page) =>
    commandLinesOf(page)
      .filter(unknownWord)
      .map((words) => `${page.path}: no "${unknownWord(words)}" in: ${words.join(" ")}`),
  );
  expect(faults).toEqual([]);
});

test("every variable in the manual is one that the product or its deployment files use", () => {
  const variablesIn = (text) => text.match(/\bCHIDORI_[A-Z_]*[A-Z]\b/g) ?? [];
  const files = globSync(["{cli,src}/**/*.ts", "deploy/compose/compose.yml", "test/{bench,faults,simulation}/*.ts"], {
    cwd: REPO,
  });
  const used = new Set(files.flatMap((file) => variablesIn(readFileSync(join(REPO, file), "utf8"))));
  const faults = pages.flatMap(({ path, source }) =>
    variablesIn(source)
      // A provider's rate limit has a computed name.
      .filter((name) => !used.has(name) && !name.endsWith("_RPM"))
      .map((name) => `${path}: ${name}`),
  );
  expect(faults).toEqual([]);
});
