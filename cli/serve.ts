import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { modelOption, type Posture, wholeNumber, withPosture } from "./support/options.ts";
import { say } from "./support/output.ts";
import { command } from "./support/program.ts";

interface ServeFlags extends Posture {
  port: number;
  host?: string;
  app?: string;
  model?: string;
  verbose?: boolean;
}

export function registerServeCommand(program: Command): void {
  withPosture(
    command(
      program,
      "serve [file]",
      "serve an agent's sessions and webhooks over HTTP, with the dashboard",
      "chidori serve agent.ts --port 8080",
      "chidori serve --app chidori.app.yml --trusted",
    ),
  )
    .option("-p, --port <port>", "the port; 0 picks a free one", port, 8080)
    .option("--host <host>", "the address to bind (default: CHIDORI_HOST, else 127.0.0.1)")
    .option("--app <manifest>", "the app manifest (default: chidori.app.yml beside the agent)")
    .addOption(modelOption())
    .option("-v, --verbose", "log each host call")
    .addOption(new Option("--isolate").hideHelp())
    .addOption(new Option("--no-isolate").hideHelp())
    .action(serve);
}

function port(text: string): number {
  if (wholeNumber(text) > 65535) throw new InvalidArgumentError("Give a port from 0 to 65535.");
  return Number(text);
}

async function serve(file: string | undefined, { port, host, ...flags }: ServeFlags): Promise<void> {
  const [{ runDaemon }, { defaultHost }, { findProject }] = await Promise.all([
    import("../src/daemon/run.ts"),
    import("../src/api/access.ts"),
    import("./support/project.ts"),
  ]);
  const { env } = process;
  const agent = file === undefined ? undefined : resolve(file);
  const dir = file === undefined ? process.cwd() : findProject({ file });
  const http = { host: host?.replace(/^\[(.*)\]$/, "$1") || defaultHost(env), port };
  await runDaemon({ ...flags, dir, env, agent, http, runDirectories: true }, ({ url }) => {
    say(`Listening on ${url}`);
    say(`Dashboard at ${url}/_chidori/`);
  });
}
