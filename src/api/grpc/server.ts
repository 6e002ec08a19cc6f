// The control service over gRPC.
import { setMaxListeners } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { Server, ServerCredentials, ServerInterceptingCall, type ServerInterceptor, status } from "@grpc/grpc-js";
import type { Control } from "../../control/control.ts";
import { ChidoriError, messageOf } from "../../errors.ts";
import { AgentServiceDefinition } from "../../gen/chidori/v1/agent.ts";
import { DaemonServiceDefinition } from "../../gen/chidori/v1/daemon.ts";
import { RunServiceDefinition } from "../../gen/chidori/v1/run.ts";
import { HealthDefinition } from "../../gen/health/v1/health.ts";
import type { Reader } from "../../store/reader.ts";
import { type Address, ApiKeys, formatAddress, type Tls, UNAUTHENTICATED } from "../access.ts";
import { agentService } from "./agent-service.ts";
import { bindService } from "./bind.ts";
import { daemonService } from "./daemon-service.ts";
import { healthService } from "./health-service.ts";
import { addReflection } from "./reflection.ts";
import { CHANNEL_OPTIONS } from "./rpc.ts";
import { runService, type Sessions } from "./run-service.ts";

export interface GrpcOptions {
  control: Control;
  store: Reader;
  env: NodeJS.ProcessEnv;
  dir: string;
  sessions: Sessions;
  healthy(): boolean;
  onBug(error: unknown): void;
}

const MOST_STREAMS_PER_CONNECTION = 4096;

export class GrpcApi {
  readonly #options: GrpcOptions;
  readonly #servers: Server[] = [];
  readonly #stopping = new AbortController();

  constructor(options: GrpcOptions) {
    this.#options = options;
    setMaxListeners(0, this.#stopping.signal);
  }

  /** It needs no key, since only the owner can reach it. The caller holds the daemon lock, so a file here is stale. */
  async listenOnSocket(path: string): Promise<void> {
    rmSync(path, { force: true });
    await this.#listen(`unix:${path}`, ServerCredentials.createInsecure(), []);
    chmodSync(path, 0o600);
  }

  /** Resolves the address with its real port. */
  async listenOnTcp(address: Address, tls: Tls | undefined): Promise<string> {
    const credentials = tls
      ? ServerCredentials.createSsl(null, [{ private_key: tls.key, cert_chain: tls.cert }])
      : ServerCredentials.createInsecure();
    const keys = new ApiKeys(this.#options.env);
    const port = await this.#listen(formatAddress(address), credentials, keys.required ? [requireKey(keys)] : []);
    return formatAddress({ ...address, port });
  }

  /** Takes no new call, ends streams, and cuts off the calls that are still open after `graceMs`. */
  async close(graceMs: number): Promise<void> {
    this.#stopping.abort(new ChidoriError("UNAVAILABLE", "The daemon is stopping."));
    const drained = this.#servers.map((server) => new Promise((resolve) => server.tryShutdown(resolve)));
    const overdue = Promise.withResolvers<void>();
    const timeout = setTimeout(overdue.resolve, graceMs);
    await Promise.race([Promise.all(drained), overdue.promise]);
    clearTimeout(timeout);
    for (const server of this.#servers) server.forceShutdown();
  }

  async #listen(address: string, credentials: ServerCredentials, interceptors: ServerInterceptor[]): Promise<number> {
    const { control, store, dir, sessions, healthy, onBug } = this.#options;
    const limits = { ...CHANNEL_OPTIONS, "grpc.max_concurrent_streams": MOST_STREAMS_PER_CONNECTION };
    const server = new Server({ ...limits, interceptors });
    this.#servers.push(server);

    const serving = { stopping: this.#stopping.signal, onBug };
    const names = [AgentServiceDefinition, RunServiceDefinition, DaemonServiceDefinition].map(
      ({ fullName }) => fullName,
    );
    bindService(server, AgentServiceDefinition, agentService(control), serving);
    bindService(server, RunServiceDefinition, runService(control, store, sessions), serving);
    bindService(server, DaemonServiceDefinition, daemonService(control, dir), serving);
    bindService(server, HealthDefinition, healthService(names, healthy), serving);
    addReflection(server, onBug);

    try {
      return await promisify(server.bindAsync).call(server, address, credentials);
    } catch (error) {
      const reason = /\[(.*)\]/.exec(messageOf(error))?.[1] ?? messageOf(error);
      throw new ChidoriError("UNAVAILABLE", `Cannot listen for gRPC on ${address}: ${reason}.`);
    }
  }
}

/** Like `/health`, the health service is open to all. */
const requireKey =
  (keys: ApiKeys): ServerInterceptor =>
  ({ path }, call) => {
    if (path.startsWith(`/${HealthDefinition.fullName}/`)) return new ServerInterceptingCall(call);
    return new ServerInterceptingCall(call, {
      start: (listen) =>
        listen({
          onReceiveMetadata(metadata, admit) {
            if (keys.admits(metadata.get("authorization")[0]?.toString())) admit(metadata);
            else call.sendStatus({ code: status.UNAUTHENTICATED, details: UNAUTHENTICATED });
          },
        }),
    });
  };
