export { chidori, run } from "./agent.ts";
export { AgentClient, type ContinueOptions, isSignalQueued, type SessionOptions } from "./client.ts";
export { AgentClientError, ConnectionError, HttpError, TimeoutError } from "./errors.ts";
export { Checkpoint, Session, type StoredCheckpoint } from "./session.ts";
export type { ClientOptions } from "./transport.ts";
export type * from "./wire.ts";
