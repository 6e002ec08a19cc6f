import type { AgentJson, AgentOutput } from "./basics.ts";

export interface InputOptions {
  /** A hint for the interface that asks, such as `"approval"`. */
  type?: string;
  /** Hints too: the answer is not checked against them. */
  choices?: readonly string[];
  /** What an empty line, or the end of input, means at a terminal. */
  default?: string;
  /** Shown with the question, and never recorded. */
  details?: string;
}

export interface SignalSender {
  kind: "human" | "agent";
  id: string;
  runId?: string;
}

export interface Signal<T = AgentJson> {
  name: string;
  payload: T;
  from: SignalSender;
  /** Present on a message sent with `ask`. Pass the message to `chidori.reply`. */
  replyTo?: string;
}

export interface SignalTimeout {
  /** The awaited name, if there was exactly one. */
  name: string | null;
  payload: null;
  from: null;
  timedOut: true;
}

export interface SignalOptions {
  /** Real time, kept across restarts. 0 or less means no limit. */
  timeoutMs?: number;
}

export type ReceiveOptions = SignalOptions;
export type ActorMessage<T = AgentJson> = Signal<T>;

export interface MailApi {
  /** Asks a person: on the terminal, or by pausing the run until it is answered. */
  input(message: string, options?: InputOptions): Promise<string>;
  /** Takes the oldest message with one of these names, pausing at no cost until there is one. */
  signal<T = AgentJson>(name: string | readonly string[]): Promise<Signal<T>>;
  signal<T = AgentJson>(name: string | readonly string[], options?: SignalOptions): Promise<Signal<T> | SignalTimeout>;
  /** Takes a message if one is there. Never waits. */
  pollSignal<T = AgentJson>(name: string): Promise<Signal<T> | null>;
  /** Like `signal`, for messages from actors. In a top-level run it rejects when none could ever come. */
  receive<T = AgentJson>(name: string | readonly string[]): Promise<ActorMessage<T>>;
  receive<T = AgentJson>(
    name: string | readonly string[],
    options?: ReceiveOptions,
  ): Promise<ActorMessage<T> | SignalTimeout>;
  /** Sleeps durably: the run costs nothing meanwhile, and wakes on time after a restart. */
  alarm(ms: number): Promise<SignalTimeout>;
  /** Answers a message that was sent with `ask`. Does nothing for any other. */
  reply(message: Signal<unknown> | SignalTimeout, value?: AgentOutput): Promise<void>;
}
