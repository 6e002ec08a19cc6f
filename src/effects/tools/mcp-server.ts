// One MCP server over the life of the process: started when first needed, and again when it dies.
import { backoffMs } from "../../../supervisor/backoff.ts";
import { messageOf } from "../../errors.ts";
import type { Json, JsonObject } from "../../protocol/json.ts";
import type { ToolSpec } from "../../protocol/models.ts";
import type { EffectContext } from "../context.ts";
import type { McpConfig } from "./mcp-config.ts";
import type { McpConnection } from "./mcp-connection.ts";

const BACKOFF = { backoffMs: 250, maxBackoffMs: 30_000 };
/** A server that stayed up this long has its earlier failures forgiven. */
const STEADY_MS = 60_000;

export class McpServer {
  readonly id: string;
  status: "idle" | "starting" | "running" | "restarting" | "failed" | "stopped" = "idle";
  restarts = 0;
  /** Why its last start failed, as a sentence. */
  failure: string | undefined;

  readonly #config: McpConfig;
  readonly #context: EffectContext;
  /** The connection in use or being made. It stays, rejected, until a failed start is due to be tried again. */
  #connection: Promise<McpConnection> | undefined;
  /** The last connection that was made. Its tools stay known while the server is down. */
  #latest: McpConnection | undefined;
  #failuresInARow = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #closing = new AbortController();

  constructor(config: McpConfig, context: EffectContext) {
    this.id = config.id;
    this.#config = config;
    this.#context = context;
  }

  /** None, if it has never started. */
  async tools(): Promise<ToolSpec[]> {
    await this.#connect().catch(() => {});
    return this.#latest?.tools ?? [];
  }

  async call(name: string, args: JsonObject, signal: AbortSignal): Promise<Json> {
    const connection = await this.#connect();
    try {
      return await connection.call(name, args, signal);
    } catch (error) {
      // A server that has forgotten the session did not run the call, so it is safe to make it again.
      if (!connection.isExpired) throw error;
      return (await this.#connect()).call(name, args, signal);
    }
  }

  async close(): Promise<void> {
    this.status = "stopped";
    clearTimeout(this.#timer);
    this.#closing.abort();
    await this.#connection?.then(
      (connection) => connection.close(),
      () => {},
    );
  }

  #connect(): Promise<McpConnection> {
    this.#connection ??= this.#start();
    return this.#connection;
  }

  async #start(): Promise<McpConnection> {
    const { signal } = this.#closing;
    signal.throwIfAborted();
    clearTimeout(this.#timer);
    if (this.status === "idle") this.status = "starting";
    else this.restarts++;
    const startedAt = Date.now();
    try {
      const { McpConnection } = await import("./mcp-connection.ts");
      const onLost = () => this.#onLost(Date.now() - startedAt);
      this.#latest = await McpConnection.open(this.#config, this.#context.secrets, signal, onLost);
      this.failure = undefined;
      if (!signal.aborted) this.status = "running";
      return this.#latest;
    } catch (error) {
      if (!signal.aborted) this.#onFailedStart(error);
      throw error;
    }
  }

  #onFailedStart(error: unknown): void {
    const failure = this.#context.secrets.redact(`MCP server ${this.id} failed to start: ${messageOf(error)}`);
    if (failure !== this.failure) this.#context.warn(failure);
    this.failure = failure;
    this.status = "failed";
    this.#afterBackoff(() => {
      this.#connection = undefined;
      // One that never worked is probably misconfigured, and is tried again only when it is needed.
      if (this.#latest) void this.tools();
    });
  }

  #onLost(uptimeMs: number): void {
    if (this.status !== "running") return;
    this.#context.warn(`MCP server ${this.id} went down and will be restarted.`);
    if (uptimeMs >= STEADY_MS) this.#failuresInARow = 0;
    this.status = "restarting";
    this.#connection = undefined;
    this.#afterBackoff(() => void this.tools());
  }

  #afterBackoff(action: () => void): void {
    this.#timer = setTimeout(action, backoffMs(BACKOFF, ++this.#failuresInARow, Math.random())).unref();
  }
}
