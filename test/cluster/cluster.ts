// Real nats-server processes and daemons, all on loopback.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, connect as dial } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "nats";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { project } from "../support/project.ts";

/** Debian keeps it where only root looks. */
const PATH = `${process.env.PATH}:/usr/sbin`;

export const hasNats = !spawnSync("nats-server", ["-v"], { env: { PATH } }).error;
if (!hasNats && process.env.CI) throw new Error("nats-server is missing.");
if (!hasNats) console.warn("nats-server is missing, so the cluster's tests are skipped.");

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts `count` servers as one NATS cluster. */
export async function natsServers(count = 1, flags = ["-js"]) {
  const dir = mkdtempSync(join(tmpdir(), "chidori-nats-"));
  const ports = await Promise.all(Array.from({ length: count }, async () => [await freePort(), await freePort()]));
  const routes = ports.map(([, route]) => `nats://127.0.0.1:${route}`);
  const servers = ports.map(([port], index) => {
    const clustered = [
      "--cluster_name",
      "test",
      "--cluster",
      routes[index],
      "--routes",
      routes.join(","),
      "--no_advertise",
    ];
    const store = join(dir, String(index));
    const args = [
      ...flags,
      "-a",
      "127.0.0.1",
      "-p",
      port,
      "-n",
      `s${index}`,
      "-sd",
      store,
      ...(count > 1 ? clustered : []),
    ];
    let child = null;
    return {
      port,
      async start() {
        child = spawn("nats-server", args.map(String), { env: { PATH } });
        let log = "";
        child.stderr.on("data", (text) => (log += text));
        await expect.poll(() => log).toContain("Server is ready");
      },
      async kill() {
        if (child.kill("SIGKILL")) await once(child, "exit");
      },
      wipe: () => rmSync(store, { recursive: true }),
    };
  });
  onTestFinished(async () => {
    await Promise.all(servers.map((server) => server.kill()));
    rmSync(dir, { recursive: true, force: true });
  });
  await Promise.all(servers.map((server) => server.start()));
  return {
    servers,
    url: servers.map(({ port }) => `nats://127.0.0.1:${port}`).join(","),
    async client() {
      const client = await connect({ servers: servers.map(({ port }) => `127.0.0.1:${port}`) });
      onTestFinished(() => client.close());
      return client;
    },
  };
}

/** A way to the servers that can be cut. */
export async function cable({ servers }) {
  const sockets = new Set();
  let isCut = false;
  const listeners = servers.map(({ port }) =>
    createServer((near) => {
      if (isCut) return near.destroy();
      const far = dial(port, "127.0.0.1");
      for (const [one, other] of [
        [near, far],
        [far, near],
      ]) {
        sockets.add(
          one
            .setNoDelay()
            .on("error", () => {})
            .on("close", () => other.destroy()),
        );
        one.pipe(other);
      }
    }).listen(0, "127.0.0.1"),
  );
  await Promise.all(listeners.map((listener) => once(listener, "listening")));
  const cut = () => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    cut();
    for (const listener of listeners) listener.close();
  });
  const url = listeners.map((listener) => `nats://127.0.0.1:${listener.address().port}`).join(",");
  return { url, cut, mend: () => (isCut = false) };
}

/** A daemon in a project of its own. `start` starts it again. */
export async function node(name, natsUrl, files, flags = [], env = {}) {
  const home = project(files, { CHIDORI_HTTP_ALLOW_HOSTS: "127.0.0.1", ...env });
  const self = {
    ...home,
    name,
    natsUrl,
    process: undefined,
    async start() {
      const cluster = self.natsUrl ? ["--nats", self.natsUrl, "--node", name] : [];
      self.process = await home.daemon(["--trusted", ...cluster, ...flags]);
    },
    /** `[status, body]` of a request to its HTTP API. */
    async http(path, body?) {
      const post = body && {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(body),
      };
      const response = await fetch(self.process.url + path, post);
      return [response.status, await response.json()];
    },
    send: (agent, signal, payload?) => self.http(`/agents/detached/${agent}/send`, { name: signal, payload }),
    ask: (agent, signal) => home.json(["agents", "ask", agent, signal, "--json"]),
    spawn: (file, agent, ...more) => home.json(["agents", "spawn", file, "--name", agent, ...more, "--json"]),
    status: (agent) => home.json(["agents", "status", agent, "--json"]),
  };
  onTestFailed(() => console.error(`${name} logged:\n${self.process?.stdout}${self.process?.stderr}`));
  await self.start();
  return self;
}
