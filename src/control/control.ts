// The control service: all that gRPC, HTTP and the CLI can do to runs. Requests and answers are plain JSON, a
// refusal is a `ChidoriError`, and what a method changes is on disk when it resolves.
//
// A `target` is a run id, a session id or an agent's or supervisor's name, or `<any of these>/<pid or name>` for a
// child actor or a branch. `agent:<name>` and `session:<id>` look among those alone.
import type { BudgetLimits } from "../actor/budget.ts";
import type { RunEvent } from "../actor/events.ts";
import type {
  ActorKind,
  ActorRecord,
  ActorStatus,
  DeadLetter,
  RestartPolicy,
  RunImage,
  SessionInfo,
} from "../protocol/actor.ts";
import type { Entry } from "../protocol/journal.ts";
import type { Json } from "../protocol/json.ts";
import type { Pinned } from "../protocol/program.ts";
import type { Census } from "../store/reader.ts";

/** A file in the service's project directory, or code that travels with the request. */
export type Code = { file: string } | Pinned;

export type { BudgetLimits };

/**
 * How long a request waits. `accepted`: until it is on disk. `rest`: until the run ends, or is idle with a question,
 * a `signal` wait or an alarm. `end`: until it has settled.
 */
export type Until = "accepted" | "rest" | "end";

export interface ActorView extends ActorRecord {
  /** Set once it has completed. */
  output?: Json;
  /** It failed because `inputSchema` refused its input. */
  invalidInput?: true;
  model: string;
  /** A process is executing it now. */
  live: boolean;
  /** It has work to do, but the process that drove it is gone and none will take it up until it is resumed. */
  interrupted?: true;
  node: string;
}

export interface StartRequest {
  code: Code;
  input: Json;
  until: Until;
  /** From `newRunId`, for a caller that subscribes before the run starts. */
  runId?: string;
  model?: string;
  budget?: BudgetLimits;
  /** A profile here is added to the run's policies. */
  session?: SessionInfo;
  approvals?: string[];
  /** A journal to replay before going live. Calls in it that have not settled are made afresh. */
  journal?: Entry[];
}

export interface SpawnRequest {
  code: Code;
  input: Json;
  name?: string;
  model?: string;
  restart?: Partial<RestartPolicy>;
  mailboxLimit?: number;
  budget?: BudgetLimits;
  /** The name of a supervisor to join. */
  supervisor?: string;
  /** A node's name, or `any` for the least loaded. By default, this one. */
  node?: string;
  /** From `newRunId`. A repeat of the request with the same id is answered as the first was. */
  runId?: string;
}

export interface SendRequest {
  target: string;
  name: string;
  payload: Json;
  from: Json;
  /** A repeat of this key within 24 hours is acknowledged and not delivered again. */
  id?: string;
  /** A shorter time for a key that only guards a retry. */
  idKeptMs?: number;
  /** If the target was waiting for this very message, how long to follow it. */
  until?: Until;
}

export interface Receipt {
  /** False if the target had settled; nothing is stored then. */
  delivered: boolean;
  /** The message's position in the mailbox, from 1. */
  seq: number;
  /** Set if `until` was given and the target was waiting for the message. */
  view?: ActorView;
}

export interface AnswerRequest {
  target: string;
  /** Picks among several questions, the target's descendants' included. */
  question?: string;
  /**
   * `text` answers an `input`; `approve` an approval, for these arguments or for the whole target. `deny` rejects the
   * call as the policy would, and `error` rejects either kind with that message.
   */
  answer: { text: string } | { approve: "once" | "target" } | { deny: true } | { error: string };
  until: Until;
}

export interface ResumeRequest {
  target: string;
  /** Replaces the default model. */
  model?: string;
  /** Make the trailing failed calls again. Refused if there are none. */
  retryFailed?: boolean;
  /** Take back the end of a completed or failed run, so that it goes on from its journal. */
  reopen?: boolean;
}

export interface RestartRequest {
  target: string;
  clean?: boolean;
  skipMessage?: boolean;
  /** Replaces the default model. */
  model?: string;
  /** Replaces the journal, as `StartRequest.journal` gives one. */
  journal?: Entry[];
}

export interface ListRequest {
  /** Roots of these kinds, all by default, and paused actors and branches. An agent that lost its name to a successor is left out of `["agent"]`. */
  kinds?: ActorKind[];
  statuses?: ActorStatus[];
  /** Leave out event requests that never paused. */
  sessions?: boolean;
  /** The `next` of the page before. */
  after?: string;
  limit: number;
}

export interface Page<T> {
  items: T[];
  next?: string;
}

export interface TreeNode {
  name: string;
  kind: ActorKind | "root" | "system" | "executor" | "listener" | "mcp" | "nats" | "node";
  status: string;
  restarts: number;
  children: TreeNode[];
  /** For an actor: a target that names it, and its unread mail. */
  id?: string;
  mailbox?: number;
  /** Children left out to keep the answer small. */
  more?: number;
}

export interface NodeStatus {
  node: string;
  status: "active" | "draining" | "drained" | "down";
  /** Its detached agents that have not settled. */
  agents: number;
}

export interface Control {
  start(request: StartRequest): Promise<ActorView>;
  spawn(request: SpawnRequest): Promise<{ name: string; runId: string }>;
  send(request: SendRequest): Promise<Receipt>;
  /** A repeat of `retryKey` sends nothing, and waits for the reply to the first. */
  ask(request: {
    target: string;
    name: string;
    payload: Json;
    from: Json;
    timeoutMs: number;
    retryKey?: string;
  }): Promise<Json>;
  /** Of two answers to one question, one wins and the other is `WRONG_STATE`. */
  answer(request: AnswerRequest): Promise<ActorView>;
  /** Resolves once the target and its descendants are down. With no grace, calls in flight are aborted at once. */
  stop(request: { target: string; graceMs: number; as?: "stopped" | "failed"; reason?: string }): Promise<ActorView>;
  /** Makes this process the driver of a run that has none, and carries it on. A settled run stays as it is. */
  resume(request: ResumeRequest): Promise<ActorView>;
  /** Revives a failed or stopped agent, supervisor or branch. With `clean`, also a completed one. */
  restart(request: RestartRequest): Promise<ActorView>;
  /** Moves a run to new code if its journal replays on it, else `REPLAY_DIVERGED`. `next` waits for a fresh start. */
  upgrade(request: { target: string; code: Code; dryRun?: boolean; next?: boolean }): Promise<ActorView>;
  /** Reads a budget, after setting the limits that are given. */
  budget(request: { target: string } & BudgetLimits): Promise<{
    spentUsd: number;
    spentTokens: number;
    limitUsd: number | null;
    limitTokens: number | null;
  }>;

  /** Claims the one rollback of a run that did not complete; `WRONG_STATE` for any other. */
  markRolledBack(request: { target: string }): Promise<void>;

  get(request: { target: string }): Promise<ActorView>;
  /** On timeout, resolves the view as it is. `join` is `end`, or a pause on a question. */
  wait(request: { target: string; until: "rest" | "end" | "join"; timeoutMs?: number }): Promise<ActorView>;
  /** How many calls of the target and its descendants have an outcome. */
  countCalls(request: { target: string }): Promise<number>;
  input(request: { target: string }): Promise<Json>;
  /** Newest first. */
  list(request: ListRequest): Promise<Page<ActorView>>;
  /** The target's root, with every descendant, journal and unread message, and their code. */
  export(request: { target: string }): Promise<RunImage>;
  /** Adds a run that this store lacks. It has no driver until it is resumed. */
  import(request: { image: RunImage }): Promise<void>;
  /** A page of one actor's journal, rewinds and all. */
  journal(request: { target: string; after?: string; limit: number }): Promise<Page<Entry>>;
  /** Counts that are kept as the store changes, so reading them is cheap. */
  census(): Promise<Census>;
  /** With a target, the subtree under it. At most `limit` children of each node are listed. */
  tree(request: { target?: string; limit?: number }): Promise<TreeNode>;

  deadLetters(request: { target?: string; after?: string; limit: number }): Promise<Page<DeadLetter>>;
  redrive(request: { id: string }): Promise<{ delivered: boolean }>;
  dropDeadLetter(request: { id: string }): Promise<void>;

  /** Copies the live store to a new directory, which can be used as a project's `.chidori`. */
  backup(request: { path: string }): Promise<void>;
  /** Removes runs that settled more than `olderThanMs` ago, and the code that only they used. */
  gc(request: { olderThanMs: number }): Promise<{ removed: number }>;

  nodes(): Promise<NodeStatus[]>;
  /** Hands a node's runs and agents to another. It goes on serving requests, and takes no more work. */
  drain(request: { node: string }): Promise<NodeStatus[]>;

  /** Hears of one root and its descendants from now on, or with no id of all. Returns a function that stops it. */
  subscribe(runId: string | undefined, listener: (event: RunEvent) => void): () => void;
}
