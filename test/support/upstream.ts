// An HTTP server on loopback for agents to call.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Lets agents reach these servers. */
export const LOOPBACK = { CHIDORI_HTTP_ALLOW_HOSTS: "127.0.0.1" };

/**
 * `routes` maps a path to `(request, response) => ...`; any other path is answered with the request itself, as JSON.
 * `requests` holds `{ method, path, url, headers, bytes, body, closed }` for each one that arrived.
 */
export async function upstream(routes = {}) {
  const requests = [];
  let connections = 0;
  const server = createServer(async (incoming, response) => {
    const bytes = await buffer(incoming);
    const { method, url, headers } = incoming;
    const request = { method, path: url.split("?")[0], url, headers, bytes, body: bytes.toString(), closed: false };
    requests.push(request);
    response.on("close", () => (request.closed = true));
    if (routes[request.path]) routes[request.path](request, response);
    else response.end(JSON.stringify({ method, url, headers, body: request.body }));
  });
  server.on("connection", () => connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const { port } = server.address();
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    requests,
    to: (path) => requests.filter((request) => request.path === path),
    connections: () => connections,
    stop,
  };
}

export const redirect = (status, location) => (_, response) => response.writeHead(status, { location }).end();
