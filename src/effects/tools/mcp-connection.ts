// One session with an MCP server, on the official SDK.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  type CallToolResult,
  ErrorCode,
  McpError,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../../errors.ts";
import type { Json, JsonObject } from "../../protocol/json.ts";
import type { ToolSpec } from "../../protocol/models.ts";
import { VERSION } from "../../version.ts";
import type { Secrets } from "../secrets.ts";
import type { McpConfig } from "./mcp-config.ts";

const SILENCE_MS = 30_000;
const MAX_LIST_PAGES = 1000;
const KEPT_STDERR_CHARS = 1000;
const GOODBYE_MS = 1000;

export class McpConnection {
  tools: ToolSpec[] = [];
  /** The server no longer knows this session. */
  isExpired = false;

  readonly #config: McpConfig;
  readonly #client = new Client({ name: "chidori", version: VERSION });
  readonly #transport: StdioClientTransport | StreamableHTTPClientTransport;
  #onLost: (() => void) | undefined;
  #calls = 0;
  #isLost = false;
  /** The end of what a stdio server wrote to stderr, which usually says why it died. */
  #stderr = "";

  /** `onLost` is called once, if the server dies or the session cannot go on. */
  static async open(config: McpConfig, secrets: Secrets, signal: AbortSignal, onLost: () => void) {
    const connection = new McpConnection(config, secrets);
    const client = connection.#client;
    const relist = () => connection.#list(signal).catch(() => {});
    client.setNotificationHandler(ToolListChangedNotificationSchema, relist);
    try {
      await asking(signal, (options) => client.connect(connection.#transport as Transport, options));
      await connection.#list(signal);
    } catch (error) {
      await client.close();
      throw new Error(connection.#describe(error));
    }
    connection.#onLost = onLost;
    client.onclose = () => connection.#lose();
    return connection;
  }

  private constructor(config: McpConfig, secrets: Secrets) {
    this.#config = config;
    if (config.transport === "http") {
      const token = config.authToken && secrets.fill(config.authToken, config.url.hostname);
      const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
      this.#transport = new StreamableHTTPClientTransport(config.url, { requestInit: { headers } });
    } else {
      const { command, args, env } = config;
      this.#transport = new StdioClientTransport({ command, args, env, stderr: "pipe" });
      this.#transport.stderr?.on("data", (chunk) => {
        this.#stderr = (this.#stderr + chunk).slice(-KEPT_STDERR_CHARS);
      });
    }
  }

  async call(name: string, args: JsonObject, signal: AbortSignal): Promise<Json> {
    // Asking for progress lets a slow tool show that it is not silent.
    const progress = { resetTimeoutOnProgress: true, onprogress() {} };
    let result: CallToolResult;
    this.#calls++;
    try {
      result = (await asking(signal, (options) =>
        this.#client.callTool({ name, arguments: args }, undefined, { ...options, ...progress }),
      )) as CallToolResult;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof StreamableHTTPError && error.code === 404 && this.#client.transport?.sessionId) {
        this.isExpired = true;
      }
      if (this.isExpired || (this.#config.transport === "http" && error instanceof TypeError)) this.#lose();
      throw new Error(this.#describe(error, `MCP tool ${this.#config.id}__${name} failed: `));
    } finally {
      // A lost session is closed only once its other calls have had their own answers.
      if (--this.#calls === 0 && this.#isLost) void this.#client.close();
    }
    const { content, isError } = result;
    const value = content.length === 1 && content[0]?.type === "text" ? content[0].text : (content as Json);
    if (!isError) return value;
    const reason = typeof value === "string" ? value : JSON.stringify(value);
    throw new Error(`MCP tool ${this.#config.id}__${name} failed: ${reason}`);
  }

  async close(): Promise<void> {
    if (this.#transport instanceof StreamableHTTPClientTransport) {
      // Closing the client aborts a goodbye that gets no answer.
      const timer = setTimeout(() => void this.#client.close(), GOODBYE_MS);
      await this.#transport.terminateSession().catch(() => {});
      clearTimeout(timer);
    }
    await this.#client.close();
  }

  #lose(): void {
    if (!this.#isLost) this.#onLost?.();
    this.#isLost = true;
  }

  async #list(signal: AbortSignal): Promise<void> {
    if (!this.#client.getServerCapabilities()?.tools) return;
    const tools: ToolSpec[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages === 0 || cursor; pages++) {
      if (pages === MAX_LIST_PAGES) throw new Error(`its list of tools has more than ${MAX_LIST_PAGES} pages`);
      const page = await asking(signal, (options) => this.#client.listTools({ cursor }, options));
      for (const { name, description = "", inputSchema } of page.tools) {
        tools.push({ name, description, parameters: inputSchema as JsonObject });
      }
      cursor = page.nextCursor;
    }
    this.tools = tools;
  }

  /** A failure of HTTP itself is JSON, so that a program can tell a missing sign-in from an outage. */
  #describe(error: unknown, prefix = ""): string {
    const config = this.#config;
    if (error instanceof McpError && error.code === ErrorCode.RequestTimeout) {
      return `${prefix}timed out after ${SILENCE_MS / 1000} s of silence`;
    }
    const isClosed = error instanceof McpError && error.code === ErrorCode.ConnectionClosed;
    if (config.transport === "stdio" || !(error instanceof StreamableHTTPError || error instanceof TypeError)) {
      const lastWords = isClosed && this.#stderr.trim() ? `. Its stderr ends: ${this.#stderr.trim()}` : "";
      return prefix + messageOf(error) + lastWords;
    }
    const status = error instanceof StreamableHTTPError && Number(error.code) > 0 ? error.code : undefined;
    const kind = status === 401 ? "unauthorized" : status === 403 ? "insufficient_scope" : "transport";
    const reason = messageOf(error.cause ?? error) || messageOf(error);
    // A token that was written into the file, rather than as a placeholder, is unknown to the secrets.
    const message = config.authToken ? reason.replaceAll(config.authToken, "[REDACTED:authToken]") : reason;
    return JSON.stringify({ mcpError: { kind, server: config.id, status, message } });
  }
}

/** Each request has a signal of its own, as the SDK would send a cancellation even after the answer had come. */
async function asking<T>(signal: AbortSignal, request: (options: RequestOptions) => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const own = new AbortController();
  const abort = () => own.abort(signal.reason);
  signal.addEventListener("abort", abort);
  try {
    return await request({ signal: own.signal, timeout: SILENCE_MS });
  } finally {
    signal.removeEventListener("abort", abort);
  }
}
