import { resolve } from "node:path";
import { Events } from "../actor/events.ts";
import type { Peers } from "../actor/peers.ts";
import { Runtime } from "../actor/runtime.ts";
import type { World } from "../actor/world.ts";
import { PROFILES } from "../effects/policy.ts";
import { ChidoriError } from "../errors.ts";
import type { Files } from "../protocol/journal.ts";
import { finishedCalls } from "../protocol/outcome.ts";
import type { Settings } from "../protocol/settings.ts";
import { hasStoreIn } from "../store/location.ts";
import type { Control } from "./control.ts";
import { gc } from "./gc.ts";
import { ALONE, type Host } from "./host.ts";
import { exportRun, importRun } from "./images.ts";
import { spawn, start } from "./launch.ts";
import { checkDrivers, journal, list, liveAgents } from "./listing.ts";
import { markRolledBack, restart, resume, stop } from "./lives.ts";
import { ask, deadLetters, dropDeadLetter, redrive, send } from "./mail.ts";
import { answer, budget } from "./questions.ts";
import { resolveTarget } from "./targets.ts";
import { tree } from "./tree.ts";
import { upgrade } from "./upgrade.ts";
import { viewOf } from "./views.ts";
import { waitFor } from "./waiting.ts";

export interface HostOptions extends Omit<World, "events"> {
  driver: string;
  peers: Peers;
  dir: string;
  files: Files | undefined;
  /** With no `workspaceRoot`, a run's workspace is its project root. */
  defaults: Pick<Settings, "model" | "pricing"> & { workspaceRoot?: string };
}

const MOST_SETTINGS_KEPT = 1000;

/** Joins a world, real or simulated, to a runtime. */
export function createHost({ driver, peers, defaults, ...options }: HostOptions): Host {
  const world = { ...options, events: new Events() };
  const known = new Map<string, Settings>();
  return {
    ...world,
    runtime: new Runtime(world, driver, peers),
    placement: ALONE,
    parts: new Set(),
    waiters: new Set(),
    settingsFor(projectRoot, model = defaults.model, profile = undefined) {
      const key = `${projectRoot}\0${model}\0${profile}`;
      if (known.size >= MOST_SETTINGS_KEPT) known.clear();
      const settings = known.get(key) ?? {
        model,
        policies: [world.policy, ...(profile ? [PROFILES[profile]] : [])],
        workspaceRoot: defaults.workspaceRoot ?? projectRoot,
        pricing: defaults.pricing,
      };
      known.set(key, settings);
      return settings;
    },
  };
}

export const shuttingDown = (): ChidoriError =>
  new ChidoriError("UNAVAILABLE", "Chidori is shutting down.", "What was accepted goes on when it is back.");

export function controlOf(host: Host): Control {
  const { store, runtime } = host;
  const method =
    <Request, Answer>(handle: (host: Host, request: Request) => Answer | Promise<Answer>) =>
    async (request: Request): Promise<Answer> =>
      handle(host, request);
  /** For what brings new work, which is refused once the process has begun to stop. */
  const intake =
    <Request, Answer>(handle: (host: Host, request: Request) => Promise<Answer>) =>
    (request: Request): Promise<Answer> =>
      runtime.isDraining ? Promise.reject(shuttingDown()) : handle(host, request);
  return {
    start: intake(start),
    spawn: intake(spawn),
    send: intake(send),
    ask: intake(ask),
    answer: intake(answer),
    stop: intake(stop),
    resume: intake(resume),
    restart: intake(restart),
    upgrade: intake(upgrade),
    budget: method(budget),
    markRolledBack: method(markRolledBack),
    list: method(list),
    journal: method(journal),
    tree: method(tree),
    deadLetters: method(deadLetters),
    redrive: intake(redrive),
    dropDeadLetter: method(dropDeadLetter),
    gc: method(gc),
    async get({ target }) {
      const actor = resolveTarget(store, target);
      if (!actor.busy || actor.driver === runtime.drivers.me.id) return viewOf(host, actor);
      await checkDrivers(host, [actor]);
      return viewOf(host, store.require(actor.id));
    },
    wait: async ({ target, until, timeoutMs }) => waitFor(host, resolveTarget(store, target), until, { timeoutMs }),
    countCalls: async ({ target }) =>
      store.family(resolveTarget(store, target).id).reduce((sum, actor) => sum + finishedCalls(actor), 0),
    input: async ({ target }) => store.begin(resolveTarget(store, target)).input,
    export: async ({ target }) => exportRun(store, resolveTarget(store, target).root),
    import: ({ image }) => store.write((tx) => importRun(tx, image)),
    census: async () => store.census(),
    async backup({ path }) {
      const destination = resolve(host.dir, path);
      if (hasStoreIn(destination)) {
        throw new ChidoriError("ALREADY_EXISTS", `${destination} holds a store already.`, "Name a new directory.");
      }
      await store.disk.backup(destination);
    },
    nodes: async () => [{ node: host.placement.node, status: "active", agents: liveAgents(store) }],
    async drain() {
      throw new ChidoriError(
        "WRONG_STATE",
        "This daemon is alone, so no other can take its agents.",
        "Start daemons with --nats.",
      );
    },
    subscribe: (runId, listener) => host.events.subscribe(runId, listener),
  };
}
