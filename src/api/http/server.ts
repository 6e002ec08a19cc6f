// The HTTP API: a thin adapter over the control service.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Activity } from "../../dashboard/activity.ts";
import { ChidoriError, messageOf } from "../../errors.ts";
import { ApiKeys, formatAddress } from "../access.ts";
import { Admission } from "../admission.ts";
import { manifestRoute, recipeRoutes } from "./app.ts";
import { DASHBOARD_PATH, dashboardRoutes, SHELL_ROUTES } from "./dashboard.ts";
import { detachedRoutes } from "./detached.ts";
import { eventHandler } from "./event-requests.ts";
import { Gate } from "./gate.ts";
import type { HttpApiOptions } from "./options.ts";
import { RETRY_SOON, Refusal, refusalOf } from "./refusal.ts";
import { type Exchange, handlerOf, ok, type Reply, Router, type Routes, sendReply } from "./router.ts";
import { AgentFiles } from "./sessions/agent-files.ts";
import { cancelRoutes } from "./sessions/cancel.ts";
import { continueRoutes } from "./sessions/continue.ts";
import { readRoutes } from "./sessions/read.ts";
import { startRoutes } from "./sessions/start.ts";
import { Streams } from "./stream/streams.ts";

export type { HttpApiOptions };

export interface HttpApi {
  /** Binds, and resolves the server's URL. */
  listen(): Promise<string>;
  /** Stops intake and cuts event streams at once. Other requests have `graceMs` to finish. */
  close(graceMs: number): Promise<void>;
}

/** Longer than load balancers and clients keep a connection, so that it is they who close it. */
const KEEP_ALIVE_MS = 75_000;
const ACCEPT_BACKLOG = 4096;

export function createHttpApi(options: HttpApiOptions): HttpApi {
  const { control, env, address, tls, log, admission = new Admission(env) } = options;
  const keys = new ApiKeys(env);
  const gate = new Gate(keys, address.host, env);
  const streams = new Streams(control);
  const sessions = { control, admission, streams, agentFiles: new AgentFiles(options) };
  const runEvent = eventHandler(options, admission, keys);
  const activity = new Activity();
  const stopCounting = control.subscribe(undefined, (event) => activity.hear(event));
  const router = new Router([
    startRoutes(sessions),
    detachedRoutes(control),
    continueRoutes(sessions),
    readRoutes(sessions),
    cancelRoutes(sessions),
    recipeRoutes(options, admission),
    daemonRoutes(options),
    dashboardRoutes(options, activity),
    SHELL_ROUTES,
  ]);
  let closing = false;

  function route(exchange: Exchange): Promise<Reply | undefined> | undefined {
    const { request, response, path } = exchange;
    gate.addCorsHeaders(exchange);
    if (request.method === "OPTIONS") return void response.writeHead(200, { "content-length": 0 }).end();
    gate.admit(exchange, path === "/health" ? "health" : Object.hasOwn(SHELL_ROUTES, path) ? "shell" : "api");
    if (closing) throw new Refusal(503, "The server is shutting down.", { headers: RETRY_SOON });
    const methods = router.match(exchange) ?? manifestRoute(options, path);
    if (methods) return handlerOf(methods, exchange)(exchange);
    if (path.startsWith(DASHBOARD_PATH)) throw new Refusal(404, `The dashboard has nothing at ${path}.`);
    return runEvent(exchange);
  }

  function replyToFailure(error: unknown, { request, path }: Exchange): Reply {
    const refusal = refusalOf(error);
    if (!refusal) {
      log("error", `${request.method} ${path} failed: ${error instanceof Error ? error.stack : error}`);
      return { status: 500, body: { error: `Internal error: ${messageOf(error)}` } };
    }
    return { status: refusal.status, headers: refusal.headers, body: { error: refusal.message, ...refusal.fields } };
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = "/" } = request;
    const mark = url.includes("?") ? url.indexOf("?") : url.length;
    const exchange = { request, response, path: url.slice(0, mark), query: url.slice(mark + 1), param: "" };
    const send = (reply: Reply) => {
      if (closing) response.shouldKeepAlive = false;
      if (response.headersSent) response.destroy();
      else sendReply(response, reply);
    };
    try {
      const reply = await route(exchange);
      if (reply) send(reply);
    } catch (error) {
      send(replyToFailure(error, exchange));
    }
  }

  const settings = { keepAliveTimeout: KEEP_ALIVE_MS };
  const server = tls
    ? process.getBuiltinModule("https").createServer({ ...settings, ...tls }, serve)
    : createServer(settings, serve);

  return {
    async listen() {
      try {
        await once(server.listen({ ...address, backlog: ACCEPT_BACKLOG }), "listening");
      } catch (error) {
        const cause = `Cannot listen on ${formatAddress(address)}: ${messageOf(error)}.`;
        throw new ChidoriError("UNAVAILABLE", cause, "Choose another port or host.");
      }
      server.on("error", (error) => log("error", `The HTTP listener failed: ${error.message}`));
      const { port } = server.address() as AddressInfo;
      return `${tls ? "https" : "http"}://${formatAddress({ host: address.host, port })}`;
    },

    async close(graceMs) {
      closing = true;
      stopCounting();
      streams.close();
      const overdue = setTimeout(() => server.closeAllConnections(), graceMs);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(overdue);
    },
  };
}

function daemonRoutes({ healthy, metrics }: HttpApiOptions): Routes {
  return {
    "/health": {
      async GET() {
        if (healthy()) return ok({ status: "ok" });
        throw new Refusal(503, "The daemon is not taking work.", { headers: RETRY_SOON });
      },
    },
    "/metrics": {
      async GET({ response }) {
        if (!metrics) throw new Refusal(404, "This server keeps no metrics.");
        const { contentType, text } = await metrics();
        return void response.writeHead(200, { "content-type": contentType }).end(text);
      },
    },
  };
}
