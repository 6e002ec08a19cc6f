// The connection to NATS, and the streams that a cluster keeps there.
import { readFileSync } from "node:fs";
import {
  type ConnectionOptions,
  connect,
  credsAuthenticator,
  DiscardPolicy,
  Events,
  type JetStreamClient,
  type JetStreamManager,
  type KV,
  type NatsConnection,
  type NatsError,
  StorageType,
} from "nats";
import type { Log } from "../actor/world.ts";
import { ChidoriError, messageOf } from "../errors.ts";

/** Of everything that nodes put on NATS. */
export const CLUSTER_VERSION = 1;

export interface ClusterOptions {
  /** Server URLs, separated by commas. One may hold `token@` or `user:password@`. */
  nats: string;
  cluster?: string;
  node?: string;
}

const REQUEST_TIMEOUT_MS = 2000;
/** Room for headers under the server's payload cap. */
const HEADER_BYTES = 1024;
const WRONG_LAST_SEQUENCE = 10071;

const apiCode = (error: unknown): number | undefined => (error as NatsError).api_error?.err_code;

/** A conditional write found that someone else had written. */
export const isConflict = (error: unknown): boolean => apiCode(error) === WRONG_LAST_SEQUENCE;

export const isMissing = (error: unknown): boolean => (error as NatsError).api_error?.code === 404;

export const unreachable = (cause: unknown): ChidoriError =>
  cause instanceof ChidoriError
    ? cause
    : new ChidoriError("UNAVAILABLE", `NATS did not answer: ${messageOf(cause)}.`, "Try again when it is back.");

export function checkName(flag: string, name: string): string {
  if (/^[\w-]{1,64}$/.test(name)) return name;
  throw new ChidoriError(
    "INVALID",
    `${flag} ${JSON.stringify(name)} is not valid.`,
    "Use up to 64 letters, digits, - and _.",
  );
}

function connectionOptions(servers: string, env: NodeJS.ProcessEnv): ConnectionOptions & { servers: string[] } {
  const urls = servers.split(",").map((text) => {
    const url = URL.parse(text.includes("://") ? text.trim() : `nats://${text.trim()}`);
    if (!url?.host)
      throw new ChidoriError("INVALID", "--nats takes URLs such as nats://host:4222, separated by commas.");
    return url;
  });
  const signed = urls.find((url) => url.username);
  const [user, pass] = [signed?.username, signed?.password].map((part) =>
    part ? decodeURIComponent(part) : undefined,
  );
  const {
    CHIDORI_NATS_CREDS: creds,
    CHIDORI_NATS_CA: caFile,
    CHIDORI_NATS_CERT: certFile,
    CHIDORI_NATS_KEY: keyFile,
  } = env;
  return {
    servers: urls.map((url) => url.host),
    ...(pass ? { user, pass } : { token: user ?? env.CHIDORI_NATS_TOKEN }),
    ...(creds && { authenticator: credsAuthenticator(readFileSync(creds)) }),
    ...((caFile || certFile || urls.some((url) => url.protocol === "tls:")) && { tls: { caFile, certFile, keyFile } }),
    name: "chidorid",
    timeout: 5000,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
    ignoreAuthErrorAbort: true,
    noAsyncTraces: true,
    pingInterval: 2000,
  };
}

export class Link {
  readonly connection: NatsConnection;
  readonly js: JetStreamClient;
  readonly cluster: string;
  isUp = true;
  reconnects = 0;
  onReconnect: () => void = () => {};
  /** Which node's life each agent name, session id and namespace belongs to. */
  names!: KV;
  /** Each life's lease, or its heir. */
  lives!: KV;
  manager!: JetStreamManager;
  readonly #log: Log;

  private constructor(connection: NatsConnection, cluster: string, log: Log) {
    this.connection = connection;
    this.js = connection.jetstream({ timeout: REQUEST_TIMEOUT_MS });
    this.cluster = cluster;
    this.#log = log;
    void this.#watch();
  }

  static async open(servers: string, cluster: string, env: NodeJS.ProcessEnv, log: Log): Promise<Link> {
    let connection: NatsConnection;
    let hosts = "";
    try {
      const options = connectionOptions(servers, env);
      hosts = options.servers.join(", ");
      connection = await connect(options);
    } catch (error) {
      if (error instanceof ChidoriError) throw error;
      const [cause, remedy] = /auth/i.test(messageOf(error))
        ? ["refused the credentials", "Check the token, the user and password, or CHIDORI_NATS_CREDS."]
        : ["cannot be reached", "Check --nats, and that the server is running."];
      throw new ChidoriError("UNAVAILABLE", `NATS at ${hosts} ${cause}: ${messageOf(error)}.`, remedy);
    }
    const link = new Link(connection, cluster, log);
    try {
      await link.#prepare(hosts);
    } catch (error) {
      await connection.close();
      throw unreachable(error);
    }
    return link;
  }

  /** The most bytes in one message. */
  get capacity(): number {
    return (this.connection.info?.max_payload ?? 2 ** 20) - HEADER_BYTES;
  }

  get logStream(): string {
    return `chidori_${this.cluster}_log`;
  }

  subject(...parts: string[]): string {
    return ["chidori", this.cluster, ...parts].join(".");
  }

  bucket(name: "names" | "lives"): string {
    return `chidori_${this.cluster}_${name}`;
  }

  /** Makes whichever of the streams is missing, with three copies where NATS is a cluster. */
  async ensureStreams(): Promise<void> {
    const replicas = this.connection.info?.cluster ? 3 : 1;
    const storage = StorageType.File;
    await this.manager.streams.info(this.logStream).catch((error: unknown) => {
      if (!isMissing(error)) throw error;
      const subjects = [this.subject("log", "*")];
      // A full stream must refuse new commits, not drop old ones.
      return this.manager.streams.add({
        name: this.logStream,
        subjects,
        storage,
        num_replicas: replicas,
        discard: DiscardPolicy.New,
      });
    });
    // A direct read may be answered by a replica that lags.
    const options = { history: 1, storage, replicas, allow_direct: false };
    this.names = await this.js.views.kv(this.bucket("names"), options);
    this.lives = await this.js.views.kv(this.bucket("lives"), options);
  }

  /** The value under `key`, parsed, with the revision that a conditional write must name. */
  async read<T>(bucket: KV, key: string): Promise<{ value: T; revision: number } | undefined> {
    const entry = await bucket.get(key);
    return entry?.operation === "PUT" ? { value: entry.json<T>(), revision: entry.revision } : undefined;
  }

  async #prepare(hosts: string): Promise<void> {
    const { version = "0", jetstream } = this.connection.info ?? {};
    const [major = 0, minor = 0] = version.split(".").map(Number);
    if (major * 100 + minor < 209)
      throw new ChidoriError("UNAVAILABLE", `NATS at ${hosts} is ${version}.`, "Use 2.9 or later.");
    if (!jetstream)
      throw new ChidoriError("UNAVAILABLE", `NATS at ${hosts} has JetStream off.`, "Start it with `nats-server -js`.");
    this.manager = await this.connection.jetstreamManager({ checkAPI: false, timeout: REQUEST_TIMEOUT_MS });
    // Servers that have just started refuse this until they have a leader.
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.ensureStreams();
      } catch (error) {
        if (attempt === 10 || !this.connection.info?.cluster) throw error;
        await new Promise((resolve) => setTimeout(resolve, 1000));
      }
    }
  }

  async #watch(): Promise<void> {
    for await (const { type } of this.connection.status()) {
      if (type === Events.Disconnect && this.isUp) {
        this.isUp = false;
        this.#log("warn", "Lost NATS. Work waits until it is back.");
      } else if (type === Events.Reconnect) {
        this.isUp = true;
        this.reconnects++;
        this.#log("info", "NATS is back");
        this.onReconnect();
      }
    }
  }
}
