// What both commands share: help, exit codes, and how a failure is shown.
import { Command, CommanderError } from "commander";
import { ChidoriError, messageOf } from "../../src/errors.ts";
import { VERSION } from "../../src/version.ts";
import { flushOutput, paint, printError } from "./output.ts";

export const EXIT = { failure: 1, usage: 2, diverged: 3, interrupted: 130 } as const;

export function createProgram(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .version(VERSION, "-V, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp({
      subcommandTerm: (sub) => `${sub.name()} ${sub.usage()}`.replace(" [options]", ""),
      styleTitle: (title) => paint("bold", title),
      styleSubcommandText: (name) => paint("cyan", name),
    })
    .configureOutput({
      outputError: (text) =>
        printError(
          text
            .replace(/^error: /, "")
            .trim()
            .replace("\n", " "),
        ),
    });
}

/** Adds a subcommand, such as `trace <run_id>`, whose help ends with the example command lines. */
export function command(parent: Command, usage: string, summary: string, ...examples: [string, ...string[]]): Command {
  return withExamples(parent.command(usage).description(summary), examples);
}

export function withExamples(target: Command, examples: string[]): Command {
  const title = examples.length > 1 ? "Examples:" : "Example:";
  return target.addHelpText(
    "after",
    () => `\n${paint("bold", title)}\n${examples.map((line) => `  ${line}`).join("\n")}`,
  );
}

/** An action whose module is loaded only when the command runs: `lazy(() => import("./trace.ts"), "trace")`. */
export function lazy<Name extends string, Args extends unknown[]>(
  load: () => Promise<Record<NoInfer<Name>, (...args: Args) => unknown>>,
  name: Name,
): (...args: Args) => Promise<void> {
  return async (...args) => {
    await (await load())[name](...args);
  };
}

/**
 * Runs the command line, and ends the process when its action has settled, whatever is still open. So a command that
 * serves or watches stays pending. An action fails by throwing, or by setting `process.exitCode`.
 */
export async function runProgram(program: Command): Promise<never> {
  // A reader that has seen enough, like `head`, is no failure.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") report(error);
    process.exit();
  });
  process.stderr.on("error", () => {});
  try {
    await program.parseAsync();
  } catch (error) {
    report(error);
  }
  await flushOutput();
  process.exit();
}

function report(error: unknown): void {
  if (error instanceof CommanderError) {
    // Commander has already said what was wrong.
    process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
    return;
  }
  const expected = error instanceof ChidoriError || (error instanceof Error && "syscall" in error);
  printError(messageOf(error));
  if (!expected && error instanceof Error) process.stderr.write(`This is a bug in Chidori.\n${error.stack}\n`);
  process.exitCode ||= EXIT.failure;
}

/** Aborts at the first Ctrl-C or SIGTERM, for a command with something to tidy up. A second one ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const interrupt = () => (controller.signal.aborted ? process.exit(EXIT.interrupted) : controller.abort());
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  return controller.signal;
}
