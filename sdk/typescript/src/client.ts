import type { Frame } from "./frames.ts";
import { type Checkpoint, Session } from "./session.ts";
import { type ClientOptions, Transport } from "./transport.ts";
import type {
  Cancelled,
  CheckpointBody,
  DetachedAgent,
  DetachedAgentEntry,
  Holdings,
  Json,
  PolicyProfile,
  Recipe,
  SessionSummary,
  SessionView,
  SignalQueued,
  SnapshotManifest,
  StreamEvent,
} from "./wire.ts";

export interface SessionOptions {
  policyProfile?: PolicyProfile;
  /** A file beside the served agent, to run in its place. */
  agent?: string;
  /** Your own id for the session. */
  sessionId?: string;
  /** Added to every event of a stream. */
  attemptNumber?: number;
}

export interface ContinueOptions {
  /** Moves the run to the agent file's present code, if its journal replays on it. */
  allowSourceChange?: boolean;
}

export const isSignalQueued = (result: Session | SignalQueued): result is SignalQueued => "delivery_seq" in result;

const STREAM_EVENTS = new Set(["call", "prompt_start", "prompt_delta", "prompt_end", "paused", "done"]);

const sessionPath = (id: string, rest = "") => `/sessions/${encodeURIComponent(id)}${rest}`;
const detachedPath = (name: string, rest = "") => `/agents/detached/${encodeURIComponent(name)}${rest}`;

const createBody = (input: Json, options: SessionOptions) => ({
  input,
  policy_profile: options.policyProfile,
  agent: options.agent,
  session_id: options.sessionId,
  attempt_number: options.attemptNumber,
});

/** A client of `chidori serve` or `chidorid`. A method that runs an agent resolves when the run next pauses or ends. */
export class AgentClient {
  readonly baseUrl: string;
  readonly #transport: Transport;

  constructor(baseUrl = "http://localhost:8080", options: ClientOptions = {}) {
    this.baseUrl = baseUrl.replace(/\/+$/, "");
    this.#transport = new Transport(this.baseUrl, options);
  }

  health(): Promise<{ status: string }> {
    return this.#get("/health");
  }

  /** An agent that throws gives a `failed` session, not an error. */
  run(input: Json, options: SessionOptions = {}): Promise<Session> {
    return this.#session(this.#post("/sessions", createBody(input, options)));
  }

  /** Starts a session whose calls are answered from `checkpoint`, and which is live past its end. */
  replay(checkpoint: Checkpoint, options: SessionOptions = {}): Promise<Session> {
    const body = { ...createBody(checkpoint.input, options), replay_from: checkpoint.callLog };
    return this.#session(this.#post("/sessions", body));
  }

  /** Replays a session that the server holds, on the code that it ran, as a new session. */
  replaySession(id: string): Promise<Session> {
    return this.#session(this.#post(sessionPath(id, "/replay")));
  }

  /** Answers the `input()` that a session is paused on. */
  resume(id: string, response: string, options: ContinueOptions = {}): Promise<Session> {
    return this.#session(this.#continue(id, "/resume", { response }, options));
  }

  /** Decides on the call that a session awaits approval for. `deny` fails the session. */
  approve(id: string, decision: "allow" | "deny" = "allow", options: ContinueOptions = {}): Promise<Session> {
    return this.#session(this.#continue(id, "/approve", { decision }, options));
  }

  /** Resolves the session if it was paused on this signal, else a receipt: see `isSignalQueued`. */
  async signal(
    id: string,
    signal: { name: string; payload?: Json; from?: Json },
    options: ContinueOptions = {},
  ): Promise<Session | SignalQueued> {
    const answer = await this.#continue<SessionView | SignalQueued>(id, "/signal", signal, options);
    return "delivery_seq" in answer ? answer : new Session(answer, this);
  }

  /** Stops a session. With `compensate`, then runs the compensations that it registered. */
  cancel(id: string, options: { reason?: string; compensate?: boolean } = {}): Promise<Cancelled> {
    return this.#post(sessionPath(id, "/cancel"), options);
  }

  getSession(id: string): Promise<Session> {
    return this.#session(this.#get(sessionPath(id)));
  }

  /** The newest 200, newest first. */
  async listSessions(): Promise<SessionSummary[]> {
    return (await this.#get<{ sessions: SessionSummary[] }>("/sessions")).sessions;
  }

  getCheckpoint(id: string): Promise<CheckpointBody> {
    return this.#get(sessionPath(id, "/checkpoint"));
  }

  async getSnapshotManifest(id: string): Promise<SnapshotManifest> {
    return (await this.#get<{ snapshot_manifest: SnapshotManifest }>(sessionPath(id, "/snapshot"))).snapshot_manifest;
  }

  /** What a session waits on and has started. */
  getHoldings(id: string): Promise<Holdings> {
    return this.#get(sessionPath(id, "/holdings"));
  }

  /** Starts a session and yields its events, `done` last. Leaving early does not stop the run. */
  stream(input: Json, options: SessionOptions = {}): AsyncGenerator<StreamEvent> {
    const body = createBody(input, options);
    return eventsOf(this.#transport.frames({ method: "POST", path: "/sessions/stream", body }));
  }

  /** Yields a session's events from its start, or those after the one whose `eventId` is `lastEventId`. */
  attach(id: string, { lastEventId }: { lastEventId?: string | undefined } = {}): AsyncGenerator<StreamEvent> {
    const headers: Record<string, string> = lastEventId ? { "last-event-id": lastEventId } : {};
    return eventsOf(this.#transport.frames({ method: "GET", path: sessionPath(id, "/stream"), headers }));
  }

  /** The files that `run` takes as `agent`. */
  async listAgents(): Promise<{ name: string; default: boolean }[]> {
    return (await this.#get<{ agents: { name: string; default: boolean }[] }>("/agents")).agents;
  }

  async listDetachedAgents(): Promise<DetachedAgentEntry[]> {
    return (await this.#get<{ agents: DetachedAgentEntry[] }>("/agents/detached")).agents;
  }

  getDetachedAgent(name: string): Promise<DetachedAgent & { live: boolean }> {
    return this.#get(detachedPath(name));
  }

  /** Resolves once the message is on disk. `delivered` is false if the agent has ended. */
  sendToDetachedAgent(name: string, signal: string, payload: Json = null): Promise<{ delivered: boolean }> {
    return this.#post(detachedPath(name, "/send"), { name: signal, payload });
  }

  stopDetachedAgent(name: string): Promise<DetachedAgent> {
    return this.#post(detachedPath(name, "/stop"));
  }

  async listRecipes(): Promise<Recipe[]> {
    return (await this.#get<{ recipes: Recipe[] }>("/recipes")).recipes;
  }

  runRecipe(name: string): Promise<{ session_id: string }> {
    return this.#post(`/recipes/${encodeURIComponent(name)}/run`);
  }

  #get<T>(path: string): Promise<T> {
    return this.#transport.json({ method: "GET", path });
  }

  #post<T>(path: string, body: object = {}): Promise<T> {
    return this.#transport.json({ method: "POST", path, body });
  }

  #continue<T>(id: string, action: string, body: object, options: ContinueOptions): Promise<T> {
    return this.#post(sessionPath(id, action), { ...body, allow_source_change: options.allowSourceChange });
  }

  async #session(view: Promise<SessionView>): Promise<Session> {
    return new Session(await view, this);
  }
}

async function* eventsOf(frames: AsyncIterable<Frame>): AsyncGenerator<StreamEvent> {
  for await (const { id, event: type, data } of frames) {
    if (!STREAM_EVENTS.has(type)) continue;
    const event = type === "call" ? { type, record: JSON.parse(data) } : { type, ...JSON.parse(data) };
    yield Object.defineProperty(event, "eventId", { value: id });
  }
}
