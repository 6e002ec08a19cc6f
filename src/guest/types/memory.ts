import type { AgentJson, AgentOutput } from "./basics.ts";

export interface MemoryOptions {
  /** Default `"default"`. */
  namespace?: string;
}

/** JSON values that persist across runs. Each call is atomic; a `get` followed by a `set` is not. */
export interface MemoryStore {
  set(key: string, value: AgentOutput, options?: MemoryOptions): Promise<null>;
  get<T = AgentJson>(key: string, options?: MemoryOptions): Promise<T | null>;
  /** Resolves whether the key existed. */
  delete(key: string, options?: MemoryOptions): Promise<boolean>;
  /** Sorted by key. */
  list(
    filter?: MemoryOptions & { prefix?: string },
    options?: MemoryOptions,
  ): Promise<{ key: string; value: AgentJson }[]>;
  clear(options?: MemoryOptions): Promise<null>;
}

/** No database can be bound, so both methods resolve `{ appDataError: { kind: "no_cluster", message } }`. */
export interface AppData {
  write(sql: string, params?: readonly AgentOutput[]): Promise<AgentJson>;
  query(sql: string, params?: readonly AgentOutput[]): Promise<AgentJson>;
}

export interface MemoryApi {
  memory: MemoryStore;
  appData: AppData;
}
