// Commands that start a project and look after it.
import { type Command, Option } from "commander";
import { command, lazy } from "./support/program.ts";

const packageDir = () => new Option("-d, --dir <dir>", "the directory that holds package.json").default(".");

export function registerProjectCommands(program: Command): void {
  command(program, "init [dir]", "start a project from a template", "chidori init", "chidori init my-agent -t chat")
    .addOption(new Option("-t, --template <name>", "which one (default: ask)").choices(["docs", "chat", "worker"]))
    .action(lazy(() => import("./project/init.ts"), "init"));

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
