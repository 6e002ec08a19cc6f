// Reaching a daemon, and showing what it answers.
import { createConnection } from "node:net";
import { socketPath } from "../../src/actor/socket-path.ts";
import { Connection } from "../../src/api/grpc/client.ts";
import { CONTROL_SOCKET, type Rpcs, type ServiceDefinition } from "../../src/api/grpc/rpc.ts";
import { ChidoriError } from "../../src/errors.ts";
import { hasStore, stateDir } from "../../src/store/location.ts";
import { printJson } from "../support/output.ts";
import { findProject } from "../support/project.ts";

export interface RemoteFlags {
  dir?: string;
  addr?: string;
  json?: boolean;
}

/** The sender of what the command line sends. */
export const FROM_CLI = JSON.stringify({ kind: "external", id: "cli" });

/** For a stream that ends with the process. */
export const UNTIL_EXIT = new AbortController().signal;

export async function connect<S extends ServiceDefinition>(service: S, flags: RemoteFlags): Promise<Rpcs<S>> {
  const connection = await findDaemon(flags);
  if (connection) return connection.service(service);
  const dir = findProject({ dir: flags.dir });
  const start = dir === process.cwd() ? "chidorid" : `chidorid --dir ${shellWord(dir)}`;
  throw new ChidoriError("UNAVAILABLE", `No daemon is running for ${dir}.`, `Start one with \`${start}\`.`);
}

export async function findDaemon({ addr, dir }: RemoteFlags): Promise<Connection | undefined> {
  if (addr) {
    const key = process.env.CHIDORI_API_KEY?.split(",").find((key) => key.trim());
    return new Connection(/^\d+$/.test(addr) ? `127.0.0.1:${addr}` : addr, key?.trim());
  }
  const project = findProject({ dir });
  if (!hasStore(project)) return undefined;
  const socket = socketPath(stateDir(project), CONTROL_SOCKET);
  return (await accepts(socket)) ? new Connection(`unix:${socket}`) : undefined;
}

const accepts = (path: string): Promise<boolean> =>
  new Promise((resolve) => {
    const socket = createConnection(path, () => resolve(socket.destroy().destroyed));
    socket.on("error", () => resolve(false));
  });

export const shellWord = (text: string): string =>
  /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** Prints `value` if JSON was asked for, and otherwise has `describe` say it to a person. */
export function show(flags: RemoteFlags, value: unknown, describe: () => void): void {
  if (flags.json) printJson(value);
  else describe();
}

/** Reads pages until there are no more, or `limit` items. */
export async function allPages<P extends { nextPageToken: string }, T>(
  read: (page: { pageSize: number; pageToken: string }) => Promise<P>,
  itemsOf: (page: P) => T[],
  limit = Number.POSITIVE_INFINITY,
): Promise<T[]> {
  const items: T[] = [];
  for (let pageToken = ""; items.length < limit; ) {
    const page = await read({ pageSize: Math.min(1000, limit - items.length), pageToken });
    items.push(...itemsOf(page));
    pageToken = page.nextPageToken;
    if (!pageToken) break;
  }
  return items;
}

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
] as const;

/** `5m ago` or `in 2h`. */
export function relativeTime(iso: string | undefined): string {
  if (iso === undefined) return "";
  const ahead = (Date.parse(iso) - Date.now()) / 1000;
  const [unit, seconds] = UNITS.find(([, seconds]) => Math.abs(ahead) >= seconds) ?? ["s", 1];
  const span = `${Math.floor(Math.abs(ahead) / seconds)}${unit}`;
  return ahead >= 1 ? `in ${span}` : `${span} ago`;
}

export const dollars = (usd: number | undefined): string => (usd === undefined ? "unknown" : `$${usd.toFixed(4)}`);

export const firstLine = (text = ""): string => text.split("\n", 1)[0] ?? "";
