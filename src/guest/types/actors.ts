import type { AgentJson, AgentOutput } from "./basics.ts";

/** `clean` starts over from the input. `resume` keeps all finished work and makes only the failed calls again. */
export type ActorRestartStrategy = "never" | "clean" | "resume";

export interface SpawnOptions {
  name?: string;
  /** Default `"never"` for an actor, `"resume"` for a detached agent. */
  restart?: ActorRestartStrategy;
  /** Default 3. */
  maxRestarts?: number;
  /** Restart n waits this times 2^(n-1). Default 0. */
  backoffMs?: number;
  /** `"dead-letter"` sets aside a message that crashes the handler, and goes on. Default `"fail"`. */
  poison?: "dead-letter" | "fail";
  /** Sends beyond this many unread messages are refused. Default 100,000. */
  mailboxLimit?: number;
  /** Caps what it and its descendants spend on models. At the cap they pause. */
  budget?: { usd?: number; tokens?: number };
}

/** Narrows what an actor and its descendants may use. */
export interface SpawnIntercept {
  model?: string;
  /** Registry tools, among those that the spawner has. */
  tools?: readonly string[];
  /** A subdirectory of the spawner's workspace. */
  workspace?: string | { root: string };
}

export interface SpawnActorOptions extends SpawnOptions {
  /** An actor that has waited this long in `signal` is reported as paused. */
  idleTimeoutMs?: number;
  intercept?: SpawnIntercept;
}

export interface SpawnAgentOptions extends SpawnOptions {
  /** Default: the spawner's. */
  model?: string;
}

export interface JoinActorOptions {
  timeoutMs?: number;
}

export interface AskOptions {
  /** Default 30,000. */
  timeoutMs?: number;
}

export type ActorOutcomeStatus = "completed" | "failed" | "paused" | "stopped";

export interface ActorOutcome<T = AgentJson> {
  pid: string;
  status: ActorOutcomeStatus;
  restarts: number;
  output?: T;
  error?: string;
  pendingPrompt?: string;
}

/** What a join resolves when its time is up. */
export interface ActorStillRunning {
  pid: string;
  status: "running";
  restarts: number;
}

export interface ActorStatus {
  pid: string;
  status: ActorOutcomeStatus | "running" | "waiting" | "unknown";
  restarts?: number;
  mailbox?: number;
  waitingFor?: string[];
}

export interface Mailable {
  send(name: string, payload?: AgentOutput): Promise<{ delivered: boolean }>;
  /** Sends, and resolves what the receiver passes to `chidori.reply`. */
  ask<T = AgentJson>(name: string, payload?: AgentOutput, options?: AskOptions): Promise<T>;
}

export interface ActorHandle extends Mailable {
  pid: string;
  name: string | null;
  join<T = AgentJson>(): Promise<ActorOutcome<T>>;
  join<T = AgentJson>(options?: JoinActorOptions): Promise<ActorOutcome<T> | ActorStillRunning>;
  stop(options?: JoinActorOptions): Promise<ActorOutcome | ActorStillRunning>;
  status(): Promise<ActorStatus>;
}

export interface SupervisorSpec {
  name?: string;
  /** Default `"one_for_one"`. */
  strategy?: "one_for_one" | "one_for_all" | "rest_for_one";
  /** It gives up past this many restarts in `periodMs`. Default 5 in 60,000. */
  intensity?: number;
  periodMs?: number;
  /** Default 1,000, doubling with jitter up to `maxBackoffMs`, 30,000. */
  backoffMs?: number;
  maxBackoffMs?: number;
  /** Started in this order, and stopped in reverse. */
  children: readonly (ChildSpec | (SupervisorSpec & { name: string; lifetime?: ChildSpec["lifetime"] }))[];
}

export interface ChildSpec {
  name: string;
  source: string;
  input?: AgentOutput;
  /** Restarted always, only after a crash, or never. Default `"permanent"`. */
  lifetime?: "permanent" | "transient" | "temporary";
  /** Default `"resume"`. */
  restart?: "resume" | "clean";
  /** Default `"dead-letter"`. */
  poison?: "dead-letter" | "fail";
  /** How long a call in flight may go on when it is stopped. Default 5,000. */
  shutdownMs?: number;
}

export interface Addressing {
  send(to: string, name: string, payload?: AgentOutput): Promise<{ delivered: boolean }>;
  ask<T = AgentJson>(to: string, name: string, payload?: AgentOutput, options?: AskOptions): Promise<T>;
  /** The caller gets one `__chidori.down__` message when the target ends, however it ends. */
  monitor(target: string): Promise<void>;
}

/** Concurrent children of a run. A target is a pid or a name; `send` also takes `"parent"`. */
export interface Actors extends Addressing {
  spawn(source: string, input?: AgentOutput, options?: SpawnActorOptions): Promise<ActorHandle>;
  supervise(spec: SupervisorSpec): Promise<ActorHandle>;
  join<T = AgentJson>(target: string): Promise<ActorOutcome<T>>;
  join<T = AgentJson>(target: string, options?: JoinActorOptions): Promise<ActorOutcome<T> | ActorStillRunning>;
  stop(target: string, options?: JoinActorOptions): Promise<ActorOutcome | ActorStillRunning>;
  status(target: string): Promise<ActorStatus>;
  lookup(name: string): Promise<ActorHandle | null>;
}

export type DetachedAgentStatus = "running" | "hibernating" | "paused" | "completed" | "failed" | "stopped";

export interface DetachedAgentOutcome<T = AgentJson> {
  name: string;
  runId: string;
  restarts: number;
  status: DetachedAgentStatus;
  output: T | null;
  error: string | null;
  waitingFor: string[] | null;
  /** An ISO time. */
  deadline: string | null;
}

export interface DetachedAgentHandle extends Mailable {
  name: string;
  runId: string;
  join<T = AgentJson>(options?: JoinActorOptions): Promise<DetachedAgentOutcome<T>>;
  stop(options?: JoinActorOptions): Promise<DetachedAgentOutcome>;
  status(): Promise<DetachedAgentOutcome & { live: boolean }>;
}

/** Named runs that outlive their spawner and its process. */
export interface DetachedAgents extends Addressing {
  spawn(source: string, input?: AgentOutput, options?: SpawnAgentOptions): Promise<DetachedAgentHandle>;
  join<T = AgentJson>(name: string, options?: JoinActorOptions): Promise<DetachedAgentOutcome<T>>;
  stop(name: string, options?: JoinActorOptions): Promise<DetachedAgentOutcome>;
  status(name: string): Promise<DetachedAgentOutcome & { live: boolean }>;
  lookup(name: string): Promise<DetachedAgentHandle | null>;
}

export interface BranchVariant {
  source: string;
  label?: string;
  input?: AgentOutput;
}

export interface BranchOptions {
  /** Default 1. */
  concurrency?: number;
}

export type BranchStatus = "completed" | "paused" | "failed";

export interface BranchOutcome<T = AgentJson> {
  label: string;
  branchId: string;
  status: BranchStatus;
  output?: T;
  pendingPrompt?: string;
  error?: string;
}

export interface ActorsApi {
  actors: Actors;
  agents: DetachedAgents;
  /** Tries several modules from this point, and resolves their outcomes in order. */
  branch<T = AgentJson>(variants: readonly BranchVariant[], options?: BranchOptions): Promise<BranchOutcome<T>[]>;
  compensation: {
    /** Records a module that undoes something. Only `chidori rollback`, or a cancel that compensates, runs it. */
    register(name: string, agentPath: string, input?: AgentOutput): Promise<{ registered: true }>;
  };
}
