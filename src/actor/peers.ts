// How the processes that share a store reach each other. A driver is alive while its unix socket accepts.
import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { basename, dirname, join } from "node:path";
import type { Outcome } from "../protocol/journal.ts";

/** The answer to an ask that a client of another process awaits. */
export interface Reply {
  key: string;
  outcome: Outcome;
}

export interface Peers {
  /** The name of this process's socket. It has no directory, so a copy of the store never points at the original's. */
  readonly socket: string;
  /** Called when another process has changed this one's agenda, or has a reply for it. */
  onRing: (reply?: Reply) => void;
  /** Resolves false if nobody is there. `onGone` is called if the process goes away later. */
  ring(socket: string, reply?: Reply, onGone?: () => void): Promise<boolean>;
  close(): Promise<void>;
}

export async function listenForPeers(path: string): Promise<Peers> {
  const incoming = new Set<Socket>();
  const outgoing = new Map<string, Promise<Socket | undefined>>();
  const server = createServer((socket) => {
    let buffered = "";
    incoming.add(socket.unref().setEncoding("utf8"));
    socket.on("close", () => incoming.delete(socket)).on("error", () => {});
    socket.on("data", (text: string) => {
      const lines = (buffered + text).split("\n");
      buffered = lines.pop() as string;
      for (const line of new Set(lines)) peers.onRing(line ? JSON.parse(line) : undefined);
    });
  });
  await once(server.listen(path), "listening");
  chmodSync(path, 0o600);

  function dial(to: string, onGone?: () => void): Promise<Socket | undefined> {
    const address = join(dirname(path), to);
    return new Promise((resolve) => {
      const socket = connect(address, () =>
        resolve(
          socket
            .unref()
            .resume()
            .once("close", () => onGone?.()),
        ),
      );
      socket.on("close", () => outgoing.delete(to));
      socket.on("error", ({ code }: NodeJS.ErrnoException) => {
        const isDead = code === "ECONNREFUSED" || code === "ENOENT";
        if (isDead) rmSync(address, { force: true });
        // Any other fault, such as a full backlog, is no proof that the process is gone.
        resolve(isDead ? undefined : socket);
      });
    });
  }

  const peers: Peers = {
    socket: basename(path),
    onRing: () => {},
    async ring(to, reply, onGone) {
      const dialling = outgoing.get(to) ?? dial(to, onGone);
      outgoing.set(to, dialling);
      const socket = await dialling;
      if (!socket) outgoing.delete(to);
      else if (reply || socket.writableLength === 0) socket.write(`${reply ? JSON.stringify(reply) : ""}\n`);
      return socket !== undefined;
    },
    async close() {
      server.close();
      for (const socket of incoming) socket.destroy();
      for (const socket of await Promise.all(outgoing.values())) socket?.removeAllListeners("close").destroySoon();
    },
  };
  return peers;
}
