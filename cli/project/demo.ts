import { cpSync, mkdtempSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { packagePath } from "../../src/paths.ts";
import { readText } from "../../src/text.ts";
import { oneLine, say } from "../support/output.ts";
import { choose } from "./menu.ts";

/** An example is on the menu if its opening comment, which starts with what it does, shows how to run it. */
function examples() {
  const files = readdirSync(packagePath("examples")).filter((file) => file.endsWith(".ts"));
  return files.sort().flatMap((file) => {
    const source = readText(packagePath("examples", file));
    const comment = /^(?:\/\/.*\r?\n)+/.exec(source)?.[0] ?? "";
    const commandLine = /^\/\/\s+chidori (run .*)/m.exec(comment)?.[1];
    if (!commandLine) return [];
    const [purpose = ""] = comment
      .replace(/\s*^\/\/ ?/gm, " ")
      .trim()
      .split(/(?<=\.) /);
    const needsModel = /\.(?:prompt|respond|conversation)\(/.test(source);
    return {
      name: file.replace(/\.ts$/, ""),
      summary: `${needsModel ? "[model] " : ""}${oneLine(purpose, 80)}`,
      commandLine,
    };
  });
}

const words = (commandLine: string) =>
  (commandLine.replace(/\s+#[^"']*$/, "").match(/(?:[^\s"']|"[^"]*"|'[^']*')+/g) ?? []).map((word) =>
    word.replace(/(["'])(.*?)\1/g, "$2"),
  );

export async function demo(_options: object, command: Command): Promise<void> {
  say("Those marked [model] need a provider's key, or `chidori model-login`.");
  const { commandLine } = await choose("Which example?", examples(), "Answer with its number or name.");

  // A run leaves its journal beside the agent, and the installed package may be read-only.
  const dir = mkdtempSync(join(tmpdir(), "chidori-demo-"));
  for (const name of ["examples", "README.md"]) {
    cpSync(packagePath(name), join(dir, name), { recursive: true, filter: (path) => !path.endsWith(".chidori") });
  }
  process.chdir(dir);
  const args = words(commandLine).filter((word) => word !== "--untrusted");
  say(`\n$ cd ${dir}\n$ chidori ${commandLine}${args.includes("--trusted") ? "" : " --trusted"}`);
  await command.parent?.parseAsync([...args, "--trusted"], { from: "user" });
}
