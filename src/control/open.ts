import { randomUUID } from "node:crypto";
import { join, resolve } from "node:path";
import { listenForPeers } from "../actor/peers.ts";
import { socketPath } from "../actor/socket-path.ts";
import type { Log, World } from "../actor/world.ts";
import { storeCalls } from "../calls/index.ts";
import { systemClock } from "../clock.ts";
import type { ClusterOptions } from "../cluster/link.ts";
import type { ClusterNode } from "../cluster/node.ts";
import type { Compiler } from "../compiler/compiler.ts";
import { createCompiler } from "../compiler/pinning.ts";
import { seedFiles } from "../compiler/seed-files.ts";
import { guestEnvironment } from "../effects/guest-environment.ts";
import { countFrom, defaultModel, pricingFrom } from "../effects/models/settings.ts";
import { createEffects } from "../effects/registry.ts";
import { Secrets } from "../effects/secrets.ts";
import { ChidoriError } from "../errors.ts";
import type { Mirror } from "../mirror/mirror.ts";
import { DAEMON } from "../protocol/actor.ts";
import { DEFAULT_MOST_ACTORS } from "../protocol/limits.ts";
import type { Policy } from "../protocol/settings.ts";
import { createSandbox } from "../sandbox/pool.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { openLmdb } from "../store/lmdb.ts";
import { stateDir } from "../store/location.ts";
import { Store } from "../store/store.ts";
import { startTracing } from "../telemetry/tracing.ts";
import type { ActorView, Control, TreeNode } from "./control.ts";
import type { Host } from "./host.ts";
import { controlOf, createHost, shuttingDown } from "./service.ts";
import { waitUntilStuck } from "./waiting.ts";

export interface ServiceOptions {
  /** The project directory. */
  dir: string;
  /** The daemon is alone on its store and drives all resident actors. Any other process drives what it starts. */
  role: "daemon" | "foreground";
  env: NodeJS.ProcessEnv;
  policy: Policy;
  model?: string;
  /** One made beforehand, so that its executor starts while the rest is loading. */
  sandbox?: Sandbox;
  secrets?: Secrets;
  attends?: World["attends"];
  log?: Log;
  /** For the daemon: bring in the mirror's runs that the store lacks. */
  takeOver?: boolean;
  /** For a daemon that is one of several, or with "leave" is to stop being one. */
  cluster?: ClusterOptions | "leave";
}

export interface Service {
  readonly control: Control;
  readonly host: Host;
  readonly store: Store;
  readonly compiler: Compiler;
  readonly secrets: Secrets;
  readonly parts: Host["parts"];
  /** Awaited by `close` after the last commit, while the store is still open. */
  readonly onDrained: Set<() => Promise<void>>;
  /** Set in a cluster. */
  readonly node: Pick<ClusterNode, "isLinked" | "lagMs"> | undefined;
  readonly mirror: Mirror | undefined;
  sandbox(): Sandbox;
  /** It takes work. */
  healthy(): boolean;
  /** Resolves when the run has settled, or nothing in it can move without a person or a signal from outside. */
  stuck(runId: string): Promise<ActorView>;
  /** Runs `action` at a moment when this process does not hold the store's write lock. */
  betweenCommits(action: () => void): Promise<void>;
  /** Stops intake, gives calls in flight `graceMs` to finish, and flushes. Actors are suspended, not stopped. */
  close(graceMs: number): Promise<void>;
}

const toStderr: Log = (level, text) => {
  if (level !== "info") process.stderr.write(`${level === "warn" ? "Warning" : "Error"}: ${text}\n`);
};

/** Opens a project's store, with a runtime on the real clock, sandbox and network. */
export async function openService(options: ServiceOptions): Promise<Service> {
  const { env, policy, log = toStderr, attends = () => false, secrets = Secrets.fromEnv(env) } = options;
  const dir = resolve(options.dir);
  const state = stateDir(dir);
  const token = randomUUID().slice(0, 8);
  // A fault in the environment stops the command before anything is opened.
  const workspaceRoot = env.CHIDORI_WORKSPACE_ROOT ? resolve(env.CHIDORI_WORKSPACE_ROOT) : undefined;
  const defaults = { model: defaultModel(options.model, env), pricing: pricingFrom(env), workspaceRoot };
  const calls = storeCalls({ mostActors: countFrom(env, "CHIDORI_MAX_ACTORS") ?? DEFAULT_MOST_ACTORS });
  const files = seedFiles(env);
  const guest = guestEnvironment(env, secrets);
  const effects = createEffects({ env, secrets, warn: (text) => log("warn", text) });
  if (options.takeOver && (!env.CHIDORI_RUN_STORE || options.cluster)) {
    const remedy = "Set CHIDORI_RUN_STORE, and join any cluster afterwards.";
    throw new ChidoriError("INVALID", "--take-over needs a mirror, and a daemon that is in no cluster.", remedy);
  }
  const mirror = env.CHIDORI_RUN_STORE ? await (await import("../mirror/mirror.ts")).openMirror(env, dir) : undefined;

  const store = new Store(openLmdb(state), systemClock, randomUUID);
  const compiler = createCompiler({ cacheDir: join(state, "cache", "programs") });
  let { sandbox } = options;
  const host = createHost({
    store,
    clock: systemClock,
    compiler,
    effects,
    calls,
    policy,
    autoApprove: env.CHIDORI_POLICY_AUTO_APPROVE === "1",
    log,
    attends,
    sandbox: () => (sandbox ??= createSandbox({ env })),
    guestEnvironment: () => (secrets.isEmpty ? guest : guestEnvironment(env, secrets)),
    driver: options.role === "daemon" ? DAEMON : token,
    peers: await listenForPeers(socketPath(state, `${token}.sock`)),
    dir,
    files,
    defaults,
  });
  host.parts.add(() => [
    ...(sandbox?.executors() ?? []).map(
      ({ name, status, restarts }): TreeNode => ({ name, kind: "executor", status, restarts, children: [] }),
    ),
    ...effects.parts().map((part): TreeNode => ({ ...part, kind: "mcp", children: [] })),
  ]);

  const { runtime } = host;
  await mirror?.follow(host);
  const tracing = await startTracing({ control: host.events, store, env, dir, warn: (text) => log("warn", text) });
  const onDrained: Service["onDrained"] = new Set();
  let node: ClusterNode | undefined;
  let closing: Promise<void> | undefined;
  async function close(graceMs: number): Promise<void> {
    node?.beginClosing(graceMs);
    await runtime.close(graceMs);
    await Promise.all([tracing?.close(), ...[...onDrained].map((flush) => flush())]);
    for (const end of host.waiters) end(shuttingDown());
    await node?.close();
    await mirror?.close();
    await Promise.all([sandbox?.close(), effects.close(), compiler.close(), store.close()]);
  }
  if (options.role === "daemon") {
    try {
      await runtime.drivers.becomeDaemon();
      if (options.takeOver) await mirror?.takeOver(host);
      if (options.cluster || store.isClustered) {
        node = await (await import("../cluster/join.ts")).joinCluster(host, controlOf(host), options.cluster, env);
      }
    } catch (error) {
      await close(0);
      throw error;
    }
    runtime.recover();
  }
  return {
    control: node?.control ?? controlOf(host),
    host,
    store,
    compiler,
    secrets,
    parts: host.parts,
    onDrained,
    node,
    mirror,
    sandbox: host.sandbox,
    healthy: () => !closing && !store.fault && (node?.isLinked ?? true),
    stuck: (runId) => waitUntilStuck(host, runId),
    betweenCommits: (action) => store.betweenCommits(action),
    close: (graceMs) => (closing ??= close(graceMs)),
  };
}
