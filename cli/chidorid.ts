// The `chidorid` command.
import { resolve } from "node:path";
import { Option } from "commander";
import { durationMs, modelOption, type Posture, withPosture } from "./support/options.ts";
import { createProgram, runProgram, withExamples } from "./support/program.ts";

interface Flags extends Posture {
  dir?: string;
  app?: string;
  agent?: string;
  http: string;
  grpc?: string;
  tlsCert?: string;
  tlsKey?: string;
  model?: string;
  retain?: number;
  grace?: number;
  nats?: string;
  cluster?: string;
  node?: string;
  leaveCluster?: boolean;
  takeOver?: boolean;
  verbose?: boolean;
}

const program = createProgram("chidorid", "The Chidori daemon: hosts and supervises agents, and serves HTTP and gRPC.")
  .addOption(
    new Option("-d, --dir <dir>", "the project directory; state is in its .chidori/ (default: the cwd)").env(
      "CHIDORI_DIR",
    ),
  )
  .option("--app <manifest>", "the app manifest (default: chidori.app.yml, .yaml or .json)")
  .option("--agent <file>", "the default agent of sessions and event requests")
  .option("--http <[host:]port>", "the HTTP API, /metrics and the dashboard; the host defaults to 127.0.0.1", "8080")
  .option("--grpc <[host:]port>", "serve gRPC over TCP, besides the unix socket")
  .option("--tls-cert <file>", "a PEM certificate, for TLS on both TCP listeners")
  .option("--tls-key <file>", "its PEM key")
  .addOption(modelOption())
  .option("--retain <duration>", "remove finished runs after this long (default: forever)", (text) =>
    text === "forever" ? Number.POSITIVE_INFINITY : durationMs(text),
  )
  .option("--grace <duration>", "how long calls in flight may go on after SIGTERM (default: 3s)", durationMs)
  .option("--nats <url[,url]>", "join a cluster through these NATS servers (env: CHIDORI_NATS_URL)")
  .option("--cluster <name>", "the cluster to join (default: default)")
  .option("--node <name>", "this node's name in it (default: the one kept in the store)")
  .addOption(
    new Option("--leave-cluster", "make a node's store a daemon of its own again").conflicts([
      "nats",
      "cluster",
      "node",
    ]),
  )
  .option("--take-over", "bring in the runs of the mirror CHIDORI_RUN_STORE, whose original has stopped")
  .option("-v, --verbose", "also log each run's status, calls and output")
  .action(serve);
withPosture(program);
withExamples(program, ["chidorid --trusted", "CHIDORI_API_KEY=secret chidorid --http 0.0.0.0:8080 --retain 30d"]);

void runProgram(program);

async function serve(flags: Flags): Promise<void> {
  const [{ runDaemon }, { parseAddress, readTls }, { existingDirectory }] = await Promise.all([
    import("../src/daemon/run.ts"),
    import("../src/api/access.ts"),
    import("./support/project.ts"),
  ]);
  const { env } = process;
  await runDaemon(
    {
      ...flags,
      env,
      dir: existingDirectory(flags.dir || "."),
      agent: flags.agent && resolve(flags.agent),
      http: parseAddress(flags.http, env),
      grpc: flags.grpc === undefined ? undefined : parseAddress(flags.grpc, env),
      tls: readTls(flags.tlsCert, flags.tlsKey),
      retainMs: Number.isFinite(flags.retain) ? flags.retain : undefined,
      graceMs: flags.grace,
    },
    ({ url, log }) => log("info", `Listening on ${url}`),
  );
}
