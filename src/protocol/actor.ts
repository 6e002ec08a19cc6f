// An actor as it is stored. Its input, output and calls are in its journal.
import type { Entry, Outcome } from "./journal.ts";
import type { Json } from "./json.ts";
import type { ModuleRef } from "./program.ts";

/** A `run` and a detached `agent` are roots; an `actor` and a `branch` belong to one. A `supervisor` can be either. */
export type ActorKind = "run" | "agent" | "actor" | "branch" | "supervisor";

/**
 * `running`: computing, or awaiting an outside call. `waiting`: idle until a message, a deadline or another actor.
 * `paused`: idle with a question for a person. `restarting`: down, and due to come back. The rest are final until
 * someone revives the actor; a cancelled run is `stopped`.
 */
export type ActorStatus = "running" | "waiting" | "paused" | "restarting" | "completed" | "failed" | "stopped";

export type Settled = "completed" | "failed" | "stopped";

export const isSettled = (status: ActorStatus): status is Settled =>
  status === "completed" || status === "failed" || status === "stopped";

/** The journal functions that make child actors. Each resolves the `pid` of one: for a tree, of its top. */
export const SPAWNING_CALLS: readonly string[] = ["spawn_actor", "supervise_actor"];

export interface RestartPolicy {
  mode: "never" | "clean" | "resume";
  maxRestarts: number;
  backoffMs: number;
  poison: "dead-letter" | "fail";
}

/** A call that has not settled. */
export interface Wait {
  seq: number;
  fn: string;
  since: number;
  /** The messages that would settle it. */
  names?: string[];
  deadline?: number;
}

/**
 * Something that only a person can settle. `key` names the call that waits for it. One that is `attended` is being
 * put to someone at a terminal, so other actors are not told of it as a pause.
 */
export type Question = { id: string; seq: number; key: string; since: number; attended?: true } & (
  | { kind: "input"; prompt: string; details?: string; type?: string; choices?: string[]; default?: string }
  | { kind: "approval"; target: string; args: Json; reason: string | null }
  | { kind: "budget"; holder: string }
);

export interface Totals {
  inputTokens: number;
  outputTokens: number;
  cacheCreationTokens: number;
  cacheReadTokens: number;
  /** Of the priced calls. */
  costUsd: number;
  calls: number;
  unpricedCalls: number;
}

export interface Budget {
  limitUsd?: number;
  limitTokens?: number;
  spentUsd: number;
  spentTokens: number;
  /** Upper bounds held for model calls in flight, by idempotency key. */
  held: Record<string, { usd: number; tokens: number }>;
  /** Actors with a call that does not fit yet. */
  waiting: string[];
}

/** Who is told when an actor ends: by settling its call `key`, or with no key by a down message. */
export interface Watcher {
  id: string;
  key?: string;
  /** A join also hears of a pause, and one with no timeout of a sleep with no deadline. */
  on: "end" | "pause" | "sleep";
}

/** How a run was asked for over HTTP or gRPC. */
export interface SessionInfo {
  /** The caller's id for it, if not its run id. */
  id?: string;
  profile?: "untrusted" | "supervised";
  attempt?: number;
  /** An event request, which counts as a session only once it has paused. */
  unlisted?: true;
}

export interface ActorRecord {
  /** A UUID that sorts by age for a root, and `<root>/<pid>` for the rest. */
  id: string;
  kind: ActorKind;
  root: string;
  parent?: string;
  /** Its place among the actors and branches of its root, from 1; 0 for the root. */
  ordinal: number;
  /** The parent's call that made it. */
  spawnSeq?: number;
  /** The run whose code spawned this detached agent. */
  spawner?: string;
  /** An agent's or actor's name, or a branch's label. */
  name?: string;
  session?: SessionInfo;
  /** The path of its entry module, relative to the project root; empty for a supervisor. */
  source: string;
  entry: ModuleRef;
  /** The addresses of its `Program` and `Settings`. */
  program: string;
  settings: string;
  /** The program to switch to at the next fresh start. */
  nextProgram?: string;
  /** The programs that it ran before, each with how many calls it had made when it left it. `resumed` marks a paused branch that was carried on, on the same program. */
  formerPrograms?: { program: string; calls: number; at: number; resumed?: true }[];

  status: ActorStatus;
  /** When `status` last changed. */
  since: number;
  createdAt: number;
  updatedAt: number;
  error?: string;
  /** Its first unsettled calls, every wait on the mailbox among them. */
  waits: Wait[];
  questions: Question[];
  /** The `input` questions that were open when it settled. They are put again if it is brought back. */
  withdrawn?: Question[];
  /** The pause that its parent was last told of. */
  pausedOn?: string;
  /** The earliest deadline of its timers and waits. */
  deadline?: number;
  /** When the program's own earliest timer is due. */
  timerAt?: number;
  /** Report it as paused once it has waited this long for a signal. */
  idleTimeoutMs?: number;

  restart: RestartPolicy;
  restarts: number;
  /** Crashes in a row, and when it last came back. */
  streak?: { crashes: number; startedAt: number };
  /** Dead letters in a row, and how many messages it had handled before them. */
  poisoned?: { count: number; handled: number };
  /** The supervisor that decides on its restarts, in place of `restart`'s limits. */
  supervisor?: string;
  /** A supervisor's own state. */
  supervision?: Json;
  /** Its supervisor has yet to hear that it is up. */
  starting?: true;
  /** How it went down, while its supervisor decides. */
  downAs?: Settled;
  /** It was stopped because its parent ended, and comes back if the parent is resumed. */
  orphaned?: true;
  /** A stop that waits for calls in flight until `deadline`. */
  stopping?: Stop & { deadline: number };
  /** When its backoff ends. */
  restartAt?: number;

  /** The process that drives it, and the fence that each of that process's commits checks. */
  driver: string;
  epoch: number;
  /** The daemon carries it on unasked. A run started at a terminal waits to be resumed. */
  resident: boolean;
  /** It has work in hand, which a new driver must pick up. */
  busy: boolean;
  /** When its driver must next look at it; 0 for now. */
  dueAt?: number;

  /** Journal counters: stored chunks, entries, events that the program has finished with, and calls. */
  chunks: number;
  entries: number;
  seen: number;
  calls: number;
  /** How many of those calls have no outcome yet. */
  unfinished?: number;
  generation: number;

  /** The position of the newest message, how many are unread, and how many may be. */
  mailSeq: number;
  mailCount: number;
  mailLimit: number;
  /** Branches that are listening on its mailbox. Absent if it never had a branch. */
  borrowers?: string[];
  /** On a branch: the parent's call that awaits it, and all the branches of that call. */
  fork?: { key: string; ids: string[]; hasMadeWay?: true };
  /** How many actors it monitors that have not ended. */
  monitoring?: number;
  /** Orders that it has not acted on. */
  orders?: Order[];
  watchers?: Watcher[];
  /** Asks that it has taken and not answered. */
  owed?: ReplyTo[];
  /** Idempotency keys of `atMostOnce` calls that have gone out. */
  sent?: string[];

  /** Spending by model, over all its lives. */
  usage?: Record<string, Totals>;
  toolCalls?: number;
  budget?: Budget;
  /** The actors whose budgets cover it, itself included. */
  budgets?: string[];
  /** Calls that the policy refused, with the last refusal. */
  denials?: { count: number; last: string };
  /** Unsettled children other than branches; absent if it never had a child. A root also counts its whole family. */
  liveChildren?: number;
  spawned?: { actors: number; branches: number; live: number };
  /** On a root: approvals given, each a target or the hash of a target with its arguments. */
  approvals?: string[];
  rolledBack?: true;
}

/** Who awaits the answer to an ask: an actor's call, or a client of the control service in some process. */
export type ReplyTo = { key: string; deadline: number } & ({ id: string } | { driver: string });

export interface Message {
  name: string;
  payload: Json;
  from: Json;
  replyTo?: ReplyTo;
}

export interface Stop {
  as: "stopped" | "failed";
  reason?: string;
  /** How long calls in flight may go on before they are aborted. */
  graceMs: number;
}

/** What one may tell an actor, as opposed to its program. Orders are acted on in turn, whatever it is waiting for. */
export type Order =
  | { do: "settle"; key: string; outcome: Outcome }
  /** An approval was given or a budget has room: look again at the calls that wait for one. */
  | { do: "recheck" }
  | ({ do: "stop" } & Stop)
  | { do: "restart"; mode: "clean" | "resume"; skipMessage?: boolean; counted: boolean }
  /** To a supervisor, about a child. */
  | { do: "child-up"; id: string }
  | { do: "child-down"; id: string; as: Settled; error?: string };

export interface DeadLetter extends Message {
  id: string;
  actorId: string;
  /** The agent's or actor's name, else its id. */
  agent: string;
  error: string;
  at: number;
}

/** A root with all its descendants, enough to rebuild them in another store. */
export interface RunImage {
  actors: { record: ActorRecord; entries: Entry[]; mail: (Message & { seq: number })[] }[];
  objects: Record<string, string>;
}

/** The driver of resident actors, whether or not a daemon is up. */
export const DAEMON = "daemon";

export const ALARM = "__chidori.alarm__";
export const DOWN = "__chidori.down__";

const SEQS_PER_ACTOR = 1e9;

/** A call's number in its run's records: its own for the root, and in a separate range for each descendant. */
export const runSeq = (actor: Pick<ActorRecord, "ordinal">, seq: number): number =>
  actor.ordinal * SEQS_PER_ACTOR + seq;

export const rootIdOf = (actorId: string): string => actorId.split("/", 1)[0] as string;

/** `actor-3` for a child actor, `run` for a root. */
export const pidOf = (actor: Pick<ActorRecord, "id" | "root">): string =>
  actor.id === actor.root ? "run" : actor.id.slice(actor.root.length + 1);
