// Commands that start a project and look after it.
import { type Command, Option } from "commander";
import { withPosture } from "./support/options.ts";
import { command, lazy } from "./support/program.ts";

const packageDir = () => new Option("-d, --dir <dir>", "the directory that holds package.json").default(".");

export function registerProjectCommands(program: Command): void {
  command(program, "init [dir]", "start a project from a template", "chidori init", "chidori init my-agent -t chat")
    .addOption(new Option("-t, --template <name>", "which one (default: ask)").choices(["docs", "chat", "worker"]))
    .action(lazy(() => import("./project/init.ts"), "init"));

  withPosture(
    command(
      program,
      "chat [file]",
      "talk with a model, or with an agent that takes messages",
      "chidori chat",
      "chidori chat agent.ts --resume <id>",
    ),
  )
    .option("-s, --system <text>", "the system prompt")
    .option("-m, --model <model>", "the model")
    .option("--resume <id>", "carry on an earlier session")
    .action(lazy(() => import("./project/chat.ts"), "chat"));

  command(program, "demo", "choose a bundled example and run it", "chidori demo").action(
    lazy(() => import("./project/demo.ts"), "demo"),
  );

  command(
    program,
    "model-login",
    "sign in to OpenRouter in the browser, and save its key",
    "chidori model-login",
  ).action(lazy(() => import("./project/model-login.ts"), "modelLogin"));

  command(program, "add <package...>", "install npm packages for agents to import", "chidori add zod date-fns@4")
    .option("-D, --dev", "save them under devDependencies")
    .addOption(packageDir())
    .action(lazy(() => import("./project/add.ts"), "add"));

  command(program, "install", "install the packages in package.json", "chidori install --frozen")
    .option("--frozen", "fail if package-lock.json is missing or out of date")
    .addOption(packageDir())
    .action(lazy(() => import("./project/install.ts"), "install"));

  command(program, "remove <package...>", "uninstall packages", "chidori remove zod")
    .addOption(packageDir())
    .action(lazy(() => import("./project/remove.ts"), "remove"));
}
