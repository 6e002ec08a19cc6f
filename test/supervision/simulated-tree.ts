// A host for the supervisor machine, with a fake clock and children that do only what the test says.
import { DEFAULT_FLAGS } from "../../supervisor/spec.ts";
import { decide, newSupervisor, tickDueAtMs } from "../../supervisor/supervisor.ts";

/**
 * `spec` is flags plus `children`: names, `{ id, lifetime }` or, with `children` of their own, nested supervisors.
 * With `manual`, children answer commands only as `deliver` is called.
 */
export function simulatedTree(spec, { manual = false, random = () => 0 } = {}) {
  const supervisors = new Map();
  const parents = new Map();
  const running = new Set();
  const inFlight = [];
  let nowMs = 0;
  let log = [];

  function declare({ id, children, lifetime: _, ...flags }) {
    const specs = children.map((child) => ({ lifetime: "permanent", ...(child.id ? child : { id: child }) }));
    for (const child of specs) {
      parents.set(child.id, id);
      if (child.children) declare(child);
    }
    const listed = specs.map(({ id, lifetime }) => ({ id, lifetime }));
    supervisors.set(id, newSupervisor({ ...DEFAULT_FLAGS, backoffMs: 0, ...flags }, listed));
  }

  const report = (id, event) => inFlight.push(() => send(parents.get(id), { ...event, id }));

  function send(id, event) {
    const { state, commands } = decide(supervisors.get(id), event, { nowMs, random: random() });
    // Every decision is made from stored state.
    supervisors.set(id, JSON.parse(JSON.stringify(state)));
    for (const command of commands) carryOut(id, command);
  }

  function carryOut(by, command) {
    const { id } = command;
    if (command.do === "exit") {
      running.delete(by);
      if (command.gaveUp) log.push(`${by} gave up`);
      if (by === "top") inFlight.push(() => send(by, { type: "finish" }));
      else report(by, { type: "child-down", reason: "shutdown" });
    } else if (command.do === "report-up") {
      if (by !== "top") report(by, { type: "child-up" });
    } else if (command.do === "finish") {
      if (supervisors.has(id)) inFlight.push(() => send(id, { type: "finish" }));
    } else {
      log.push(`${command.do} ${id}`);
      inFlight.push(() => (command.do === "start" ? start(id) : stop(id)));
    }
  }

  function start(id) {
    if (running.has(id)) throw new Error(`${id} was started while it was running`);
    running.add(id);
    if (supervisors.has(id)) send(id, { type: "start" });
    else report(id, { type: "child-up" });
  }

  function stop(id) {
    if (supervisors.has(id)) send(id, { type: "shutdown" });
    else if (running.delete(id)) report(id, { type: "child-down", reason: "shutdown" });
  }

  const tree = {
    deliver: () => inFlight.shift()?.(),
    /** Delivers everything, and returns what happened since the last call. */
    settle() {
      while (inFlight.length > 0) tree.deliver();
      const happened = log;
      log = [];
      return happened;
    },
    send(id, event) {
      if (event.spec) parents.set(event.spec.id, id);
      send(id, event);
      return manual ? [] : tree.settle();
    },
    exit(id, reason = "crash") {
      running.delete(id);
      report(id, { type: "child-down", reason });
      return manual ? [] : tree.settle();
    },
    /** Moves the clock, ticking only the supervisors that asked for it. */
    advance(ms) {
      nowMs += ms;
      for (const id of supervisors.keys()) if (tree.dueInMs(id) <= 0) send(id, { type: "tick" });
      return manual ? [] : tree.settle();
    },
    dueInMs: (id = "top") => (tickDueAtMs(supervisors.get(id)) ?? Number.POSITIVE_INFINITY) - nowMs,
    running: () => [...running].filter((id) => id !== "top").sort(),
    state: (id = "top") => supervisors.get(id),
    status: (id) => supervisors.get(parents.get(id)).context.children.find((child) => child.id === id)?.status,
    boot: [],
  };
  declare({ ...spec, id: "top" });
  tree.boot = tree.send("top", { type: "start" });
  return tree;
}
