// Turns a well-formed manifest into trees, checking the rules that relate its entries to each other and to the disk.
import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { closest } from "fastest-levenshtein";
import { DEFAULT_FLAGS } from "../../supervisor/spec.ts";
import type { KeptAgent, KeptSupervisor, Manifest, Recipe, SecretEntry } from "./manifest.ts";
import type { Violation, Written } from "./schema.ts";

type Refuse = (path: Violation["path"], message: string) => void;

/** The manifest is of use only if `refuse` was never called. */
export function resolveManifest(written: Written, file: string, env: NodeJS.ProcessEnv, refuse: Refuse): Manifest {
  const names = new Set<string>();
  for (const section of ["agents", "supervisors"] as const) {
    for (const [index, { name }] of written[section].entries()) {
      if (names.has(name)) refuse([section, index, "name"], `"${name}" is used twice. Give each entry its own name.`);
      names.add(name);
    }
  }
  const paths = new Set<string>();
  for (const [index, { path }] of written.routes.entries()) {
    if (paths.has(path)) refuse(["routes", index, "path"], `"${path}" is used twice. Give each route its own path.`);
    paths.add(path);
  }

  const parents = parentsOf(written, names, refuse);
  const { kept, recipes } = agentsOf(written, dirname(file), parents, refuse);
  const supervisors = supervisorsOf(written, kept);
  return {
    file,
    name: written.name,
    agents: kept.filter(({ name }) => !parents.has(name)),
    supervisors: supervisors.filter(({ name }) => !parents.has(name)),
    recipes,
    routes: written.routes,
    secrets: secretsOf(written, env, refuse),
  };
}

/** The name of each child's supervisor. A link that would close a cycle is refused and left out. */
function parentsOf(written: Written, names: Set<string>, refuse: Refuse): Map<string, string> {
  const parents = new Map<string, string>();
  for (const [index, { name, children }] of written.supervisors.entries()) {
    const lineage: string[] = [];
    for (let above: string | undefined = name; above; above = parents.get(above)) lineage.unshift(above);
    for (const [place, child] of children.entries()) {
      const at = ["supervisors", index, "children", place];
      if (!names.has(child)) {
        refuse(at, `no agent or supervisor is named "${child}". Did you mean "${closest(child, [...names])}"?`);
      } else if (lineage.includes(child)) {
        const cycle = [...lineage.slice(lineage.indexOf(child)), child].join(" > ");
        refuse(at, `supervisors form a cycle (${cycle}). Remove one of these links.`);
      } else if (parents.has(child)) {
        refuse(at, `"${child}" is already a child of "${parents.get(child)}". List it once.`);
      } else {
        parents.set(child, name);
      }
    }
  }
  return parents;
}

function agentsOf(written: Written, dir: string, parents: Map<string, string>, refuse: Refuse) {
  const kept: KeptAgent[] = [];
  const recipes: Recipe[] = [];
  for (const [index, entry] of written.agents.entries()) {
    const refuseKey = (key: string, message: string) => refuse(["agents", index, key], message);
    const { name, agent, model, schedule } = entry;
    const file = resolve(dir, agent);
    const supervised = parents.has(name);
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
      refuseKey("agent", `there is no file ${file}. Give a path relative to the manifest.`);
    }
    if (entry.input !== undefined && entry.inputs !== undefined) refuseKey("inputs", 'means "input". Keep only one.');
    if (schedule && entry.keep_alive) refuseKey("schedule", "excludes keep_alive. Remove one of them.");
    else if (schedule && supervised)
      refuseKey("schedule", "cannot be set on a supervisor's child. Remove one of them.");
    if (supervised && entry.keep_alive === false) {
      refuseKey("keep_alive", "cannot be false for a supervisor's child. Remove it from that supervisor.");
    }
    if (supervised && entry.restart === "never") {
      refuseKey("restart", 'cannot be "never" for a supervisor\'s child. Use "lifetime: temporary".');
    }
    if (!supervised && entry.lifetime)
      refuseKey("lifetime", `needs a supervisor. List "${name}" among the children of one.`);

    const common = { name, agent, file, model, input: entry.input ?? entry.inputs ?? {} };
    if (schedule) {
      recipes.push({ ...common, schedule, description: entry.description ?? null });
    } else if (entry.keep_alive || supervised) {
      kept.push({
        ...common,
        restart: {
          mode: entry.restart,
          maxRestarts: entry.max_restarts,
          backoffMs: entry.backoff_ms,
          poison: entry.poison,
        },
        mailboxLimit: entry.mailbox_limit,
        lifetime: entry.lifetime ?? "permanent",
        shutdownMs: entry.shutdown_ms,
      });
    }
  }
  return { kept, recipes };
}

function supervisorsOf(written: Written, agents: KeptAgent[]): KeptSupervisor[] {
  const supervisors = written.supervisors.map(
    (entry): KeptSupervisor => ({
      name: entry.name,
      flags: {
        strategy: entry.strategy,
        intensity: entry.intensity,
        periodMs: entry.period_ms,
        backoffMs: entry.backoff_ms,
        maxBackoffMs: entry.max_backoff_ms ?? Math.max(DEFAULT_FLAGS.maxBackoffMs, entry.backoff_ms),
      },
      children: [],
    }),
  );
  const byName = new Map([...agents, ...supervisors].map((entry) => [entry.name, entry]));
  for (const [index, supervisor] of supervisors.entries()) {
    supervisor.children = written.supervisors[index]?.children.flatMap((name) => byName.get(name) ?? []) ?? [];
  }
  return supervisors;
}

function secretsOf(written: Written, env: NodeJS.ProcessEnv, refuse: Refuse): SecretEntry[] {
  return Object.entries(written.secrets ?? {}).map(([key, secret]) => {
    const value = env[secret.env] ?? "";
    if (!value) refuse(["secrets", key, "env"], `${secret.env} is not set. Set it in the daemon's environment.`);
    return { key, value, hosts: secret.hosts };
  });
}
