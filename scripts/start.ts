// `npm start`: runs the daemon on the support desk example, feeds it some tickets and says what to try next.
// Arguments go to `chidorid`.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { prettyFactory } from "pino-pretty";
import { packagePath } from "../src/paths.ts";

const DESK = "examples/support-desk";
const COMMANDS = ".node/bin";
const USUAL_PORT = 8080;

const binary = (name: string) => packagePath("bin", `${name}.js`);
const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

/** Makes the two commands work in a shell whose own Node is too old for them. */
function writeCommands(): void {
  mkdirSync(COMMANDS, { recursive: true });
  for (const name of ["chidori", "chidorid"]) {
    const script = `#!/bin/sh\nexec ${quoted(process.execPath)} ${quoted(binary(name))} "$@"\n`;
    writeFileSync(`${COMMANDS}/${name}`, script, { mode: 0o755 });
  }
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, "127.0.0.1");
  const isListening = await once(server, "listening").then(Boolean, () => false);
  await new Promise((resolve) => server.close(resolve));
  return isListening;
}

/** Resolves its address once it takes work. This process ends when the daemon does. */
function startDaemon(args: string[]): Promise<string> {
  const daemon = spawn(process.execPath, [binary("chidorid"), ...args], { stdio: ["ignore", "pipe", "inherit"] });
  // One Ctrl-C arrives here several times over, through npm, and a second SIGINT would cut the daemon's shutdown short.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => daemon.kill("SIGTERM"));
  process.on("exit", () => daemon.kill());
  daemon.on("close", (code) => process.exit(code ?? 1));
  const pretty = prettyFactory({ ignore: "pid,hostname", singleLine: true });
  return new Promise((resolve) => {
    createInterface(daemon.stdout).on("line", (line) => {
      process.stdout.write(pretty(line));
      const url = /Listening on (https?:\/\/[^\s"]+)/.exec(line)?.[1];
      if (url) resolve(url);
    });
  });
}

/** The desk is this directory's daemon, whichever other one the environment names. */
const agents = (args: string[], input?: Buffer) => {
  const env = { ...process.env, CHIDORI_ADDR: undefined };
  return JSON.parse(
    execFileSync(process.execPath, [binary("chidori"), "agents", ...args, "--json"], { env, input, encoding: "utf8" }),
  );
};

writeCommands();
const port = (await isFree(USUAL_PORT)) ? USUAL_PORT : 0;
const url = await startDaemon([
  "--app",
  `${DESK}/chidori.app.yml`,
  "--http",
  `127.0.0.1:${port}`,
  ...process.argv.slice(2),
]);

agents(["send", "intake", "ticket", "--stdin"], readFileSync(`${DESK}/tickets.jsonl`));
// A join ends when the agent pauses, here on the last ticket's refund.
agents(["join", "refunds", "--timeout-ms", "10000"]);
const hasTriage = agents(["list"]).some(
  ({ name, status }: Record<string, string>) => name === "triage" && status === "hibernating",
);

console.log(`
The support desk is at ${url}, with a dashboard at ${url}/_chidori/
It has taken four tickets, and one refund is waiting for you. In another terminal, in this directory:

  export PATH="$PWD/${COMMANDS}:$PATH"
  chidori tree
  chidori runs --status paused
  chidori answer refunds yes
  chidori agents ask ledger report

Send it a ticket that crashes an agent, and see the ticket set aside:

  chidori agents send intake ticket '{"no":"subject"}'
  chidori dead-letters list

Run a service of your own. Kill the daemon at any point and \`npm start\` again: nothing is lost.

${hasTriage ? "" : "  chidori agents spawn examples/triage.ts --name triage\n"}\
  chidori agents send triage email '{"subject":"hi"}'
  chidori agents ask triage stats

Ctrl-C stops the daemon. Its state stays in .chidori/.
`);
