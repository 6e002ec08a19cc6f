// Puts a daemon together: the control service, its listeners, the app manifest and telemetry.
import { dirname } from "node:path";
import { socketPath } from "../actor/socket-path.ts";
import { type Address, assertMayBind, type Tls } from "../api/access.ts";
import { Admission } from "../api/admission.ts";
import { CONTROL_SOCKET } from "../api/grpc/rpc.ts";
import { requireEntryPoint } from "../compiler/entry-point.ts";
import type { TreeNode } from "../control/control.ts";
import type { Service, ServiceOptions } from "../control/open.ts";
import { resolvePolicy } from "../effects/policy.ts";
import { Secrets } from "../effects/secrets.ts";
import { ChidoriError } from "../errors.ts";
import { loadManifest } from "../manifest/load.ts";
import { createSandbox } from "../sandbox/pool.ts";
import { stateDir } from "../store/location.ts";
import type { Log } from "../telemetry/log.ts";
import { startMetrics } from "../telemetry/metrics.ts";
import { logRuns } from "../telemetry/run-log.ts";
import { App } from "./app.ts";
import { releaseMemoryWhenIdle } from "./idle-memory.ts";
import { startRetention } from "./retention.ts";

export interface DaemonOptions {
  /** The project directory, as an absolute path. */
  dir: string;
  env: NodeJS.ProcessEnv;
  /** The default agent of sessions and event requests, as an absolute path. */
  agent?: string;
  /** The manifest. By default it is looked for beside the agent, or in the project directory. */
  app?: string;
  http: Address;
  grpc?: Address;
  tls?: Tls;
  trusted?: boolean;
  untrusted?: boolean;
  model?: string;
  /** Finished runs are removed after this long. By default they are kept. */
  retainMs?: number;
  /** How long calls in flight may go on once the daemon is told to stop. */
  graceMs?: number;
  /** NATS servers, by default `CHIDORI_NATS_URL`, and the names of the cluster and of this node. */
  nats?: string;
  cluster?: string;
  node?: string;
  leaveCluster?: boolean;
  runDirectories?: boolean;
  verbose?: boolean;
  /** Bring in the mirror's runs, and carry on those that a daemon was driving. */
  takeOver?: boolean;
}

export interface Daemon {
  /** Its HTTP address, with the real port. */
  url: string;
  log: Log;
  /** Reads the manifest again. A bad one is logged, and the old one stays. */
  reload(): Promise<void>;
  betweenCommits: Service["betweenCommits"];
  close(): Promise<void>;
}

/** With the time that flushing takes, the daemon is gone within five seconds. */
const DEFAULT_GRACE_MS = 3000;
const LAST_ANSWERS_MS = 250;

/** Resolves once the daemon takes work. If it cannot, it leaves nothing running. */
export async function startDaemon(options: DaemonOptions): Promise<Daemon> {
  const teardown = new AsyncDisposableStack();
  try {
    return { ...(await assemble(options, teardown)), close: () => teardown.disposeAsync() };
  } catch (error) {
    await teardown.disposeAsync();
    throw error;
  }
}

/** `teardown` runs in reverse. */
async function assemble(options: DaemonOptions, teardown: AsyncDisposableStack): Promise<Omit<Daemon, "close">> {
  const { dir, env, agent, tls, verbose = false, graceMs = DEFAULT_GRACE_MS } = options;
  for (const address of [options.http, options.grpc]) if (address) assertMayBind(address.host, env);
  const policy = resolvePolicy(options, env, "untrusted");
  const cluster = clusterOf(options);
  const secrets = Secrets.fromEnv(env);
  const admission = new Admission(env);

  // The executor boots in its own process while this one loads its modules.
  const sandbox = createSandbox({ env });
  teardown.defer(() => sandbox.close());
  const readManifest = () => loadManifest({ app: options.app, dir: agent ? dirname(agent) : dir, env });
  const [{ openService }, log, manifest] = await Promise.all([
    import("../control/open.ts"),
    import("../telemetry/log.ts").then(({ createLog }) => createLog({ secrets, verbose })),
    readManifest(),
  ]);

  const app = new App(readManifest, secrets, log);
  app.declareSecrets(manifest);
  const service = await openService({
    dir,
    role: "daemon",
    env,
    policy,
    model: options.model,
    sandbox,
    secrets,
    log,
    cluster,
    takeOver: options.takeOver,
  });
  teardown.defer(() => service.close(graceMs));
  const { control } = service;
  control.subscribe(undefined, logRuns(log, verbose));
  control.subscribe(undefined, releaseMemoryWhenIdle());
  const metrics = startMetrics(service);
  if (options.runDirectories) {
    const { keepRunDirectories } = await import("../rundir/keep.ts");
    const keeper = keepRunDirectories(service, {
      dir: agent ? dirname(agent) : dir,
      storeDir: dir,
      warn: (text) => log("warn", text),
    });
    service.onDrained.add(() => keeper.close());
  }

  const [{ GrpcApi }, { createHttpApi }] = await Promise.all([
    import("../api/grpc/server.ts"),
    import("../api/http/server.ts"),
  ]);
  if (agent) requireEntryPoint(await service.compiler.pin(agent, process.cwd()));
  await app.start(manifest, service);

  const healthy = () => service.healthy();
  const onBug = (error: unknown) => log("error", "A gRPC call met a bug", { error });
  const grpc = new GrpcApi({
    control,
    store: service.store,
    env,
    dir,
    healthy,
    onBug,
    sessions: { agent, admit: (work) => admission.withSlot(work) },
  });
  const http = createHttpApi({
    control,
    env,
    dir,
    address: options.http,
    tls,
    agent,
    healthy,
    log,
    admission,
    metrics,
    manifest: () => app.manifest,
  });
  teardown.defer(async () => {
    await app.close();
    // The listeners outlast the service by a moment, to pass on its last answers.
    const patienceMs = graceMs + LAST_ANSWERS_MS;
    await Promise.all([http.close(patienceMs), grpc.close(patienceMs), service.close(graceMs)]);
  });

  const listeners: TreeNode[] = [];
  if (options.grpc) {
    const address = await grpc.listenOnTcp(options.grpc, tls);
    listeners.push(listener(`grpc ${address}`));
    log("info", `Serving gRPC on ${address}`);
  }
  const socket = socketPath(stateDir(dir), CONTROL_SOCKET);
  await grpc.listenOnSocket(socket);
  listeners.push(listener(`grpc unix:${socket}`));
  // Last, so that whoever sees /health answer can reach the other listeners too.
  const url = await http.listen();
  listeners.unshift(listener(url));
  service.parts.add(() => listeners);

  if (options.retainMs !== undefined) teardown.defer(startRetention(service.host, options.retainMs, log));
  return { url, log, betweenCommits: service.betweenCommits, reload: () => app.reload() };
}

function clusterOf({
  env,
  nats = env.CHIDORI_NATS_URL,
  cluster,
  node,
  leaveCluster,
}: DaemonOptions): ServiceOptions["cluster"] {
  if (leaveCluster) return "leave";
  if (nats) return { nats, cluster, node };
  if (cluster === undefined && node === undefined) return undefined;
  throw new ChidoriError("INVALID", "--cluster and --node need NATS.", "Give --nats, or set CHIDORI_NATS_URL.");
}

const listener = (name: string): TreeNode => ({ name, kind: "listener", status: "running", restarts: 0, children: [] });
