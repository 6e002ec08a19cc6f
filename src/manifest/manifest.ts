// An app manifest once it has been checked: defaults are filled in, and supervisors hold their children.
import type { Flags, Lifetime } from "../../supervisor/spec.ts";
import type { RestartPolicy } from "../protocol/actor.ts";
import type { Json } from "../protocol/json.ts";

interface AgentEntry {
  name: string;
  /** The agent file as the manifest spells it. */
  agent: string;
  /** The same file's absolute path. */
  file: string;
  input: Json;
  model?: string;
}

/** A detached agent that the daemon starts. */
export interface KeptAgent extends AgentEntry {
  restart: RestartPolicy;
  mailboxLimit?: number;
  lifetime: Lifetime;
  shutdownMs: number;
}

export interface KeptSupervisor {
  name: string;
  flags: Flags;
  children: (KeptAgent | KeptSupervisor)[];
}

/** An agent that runs on a schedule, or when asked. Each of its runs is a session. */
export interface Recipe extends AgentEntry {
  schedule: string;
  description: string | null;
}

export interface Route {
  path: string;
  agent: string;
  signal: string;
}

export interface SecretEntry {
  /** The name under which agents find its placeholder in `process.env`. */
  key: string;
  value: string;
  hosts: string[];
}

export interface Manifest {
  /** Its absolute path. */
  file: string;
  name?: string;
  /** The agents that no supervisor names. */
  agents: KeptAgent[];
  /** The supervisors at the top of their trees. */
  supervisors: KeptSupervisor[];
  recipes: Recipe[];
  routes: Route[];
  secrets: SecretEntry[];
}
