// What the dashboard's data routes answer. The page imports these types, so this file imports only the protocol.
import type { ActorKind, ActorStatus, Question, Wait } from "../protocol/actor.ts";
import type { Json } from "../protocol/json.ts";

export interface Paged<T> {
  items: T[];
  next?: string;
}

export interface Spend {
  usd: number;
  tokens: number;
  /** Some calls went to a model with no known price, so `usd` is only a part of the cost. */
  unpriced: boolean;
}

export interface ActorRow {
  id: string;
  root: string;
  kind: ActorKind;
  /** Its name or session id, else its pid or file. */
  label: string;
  source: string;
  node: string;
  status: ActorStatus;
  /** It was started at a terminal, and that process is gone. */
  interrupted: boolean;
  since: number;
  createdAt: number;
  restarts: number;
  restartAt: number | undefined;
  mailbox: number;
  waits: Wait[];
  deadline: number | undefined;
  questions: Question[];
  error: string | undefined;
  spend: Spend;
  budget: { limitUsd?: number; limitTokens?: number; spentUsd: number; spentTokens: number } | undefined;
}

export interface TreeItem {
  name: string;
  kind: string;
  status: string;
  restarts: number;
  children: TreeItem[];
  id?: string;
  mailbox?: number;
  more?: number;
}

export interface Summary {
  version: string;
  /** The manifest's name for the app, else the project's folder. */
  app: string;
  /** Runs, agents, actors and branches, by status. */
  counts: Partial<Record<ActorStatus, number>>;
  mail: number;
  deadLetters: number;
}

/** What this node committed in one period. */
export interface Bucket extends Spend {
  completed: number;
  failed: number;
  calls: number;
}

export interface Series {
  startMs: number;
  periodMs: number;
  buckets: Bucket[];
}

/** A call, or with no `seq` a lifecycle event. */
export interface Span {
  /** Unique in its run, and stable as the journal grows. */
  key: string;
  actorId: string;
  seq?: number;
  fn: string;
  summary: string;
  startMs: number;
  /** Absent while it is in flight. */
  endMs?: number;
  /** It is inside another call, such as `call_agent`. */
  nested?: boolean;
  /** It only waits: for a message, a person or another actor. */
  waits?: boolean;
  /** Its time is that of the calls inside it. */
  encloses?: boolean;
  failed?: boolean;
  /** A restart wound the journal back past it. */
  abandoned?: boolean;
  spend?: Spend;
}

export interface SpanDetail {
  key: string;
  args: string;
  result: string | undefined;
  error: string | undefined;
}

export interface RunDetail {
  now: number;
  /** The actor that was asked for. */
  actor: ActorRow;
  /** Its root, then the first of the root's descendants. */
  family: ActorRow[];
  familySize: number;
  spend: Spend;
  model: string;
  input: string | undefined;
  output: string | undefined;
  /** A window of the run's spans, and how many there are before and after it. */
  spans: Span[];
  earlier: number;
  later: number;
  windowSize: number;
  selected: SpanDetail | undefined;
  console: { at: number; level: string; text: string }[];
}

export interface LetterRow {
  id: string;
  actorId: string;
  agent: string;
  name: string;
  payload: string;
  error: string;
  at: number;
}

/** The bodies of the routes that act, by the last segment of their path. */
export interface Actions {
  answer: { target: string; question: string; text: string };
  approve: { target: string; question: string; allow: boolean };
  budget: { target: string; usd?: number; tokens?: number };
  send: { target: string; name: string; payload: Json };
  stop: { target: string };
  restart: { target: string; clean: boolean };
  redrive: { id: string };
  drop: { id: string };
}
