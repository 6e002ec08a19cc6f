import { join, resolve } from "node:path";
import { ChidoriError } from "../errors.ts";
import { stateDir } from "../store/location.ts";

/** Somewhere to keep files in folders, one level deep. Names of both are safe in a URL. A failure is a throw. */
export interface Backend {
  /** Where it is, for messages. It holds no credential. */
  readonly label: string;
  /** Resolves once the file is durable. Nobody sees part of one. */
  put(folder: string, name: string, bytes: Uint8Array): Promise<void>;
  get(folder: string, name: string): Promise<Uint8Array | undefined>;
  remove(folder: string, name: string): Promise<void>;
  names(folder: string): Promise<string[]>;
  folders(): Promise<string[]>;
  /** Fails whatever is under way. */
  close(): void;
}

/** The backend that `CHIDORI_RUN_STORE` names. It is not reached until it is used. */
export async function openBackend(env: NodeJS.ProcessEnv, projectDir: string): Promise<Backend> {
  const setting = env.CHIDORI_RUN_STORE?.trim() ?? "";
  if (setting === "sqlite") {
    const file = resolve(env.CHIDORI_RUN_DB || join(stateDir(projectDir), "mirror.sqlite"));
    return (await import("./backends/sqlite.ts")).sqliteBackend(file);
  }
  const url = URL.parse(setting);
  if (url?.hostname && !url.username && !url.password) {
    if (url.protocol === "s3:") return (await import("./backends/s3.ts")).s3Backend(url, env);
    if (/^https?:$/.test(url.protocol)) return (await import("./backends/worker.ts")).workerBackend(url, env);
  }
  const remedy = "Use sqlite, s3://bucket[/prefix] or a worker's https:// address, with no credentials in it.";
  throw new ChidoriError("INVALID", "CHIDORI_RUN_STORE does not name a mirror.", remedy);
}
