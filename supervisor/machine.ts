// OTP's supervisor as a statechart. It runs nothing: the `command` actions that it yields are the host's to carry out.
import { and, assertEvent, not, setup } from "xstate";
import { backoffMs } from "./backoff.ts";
import {
  applySpecs,
  type Child,
  type ChildSpec,
  doom,
  type ExitReason,
  isComingBack,
  isDueRestart,
  isRunning,
  nextToStart,
  nextToStop,
  restartGroup,
} from "./children.ts";
import { chargeRestart } from "./intensity.ts";
import type { Flags } from "./spec.ts";

export type SupervisorEvent =
  /** Starts every child in order, with a fresh allowance of restarts. */
  | { type: "start" }
  /** The host has stopped all the children unasked. Starts again those that had not ended, and calls it no restart. */
  | { type: "recover" }
  /** Stops the children in reverse order. They stay held, for a parent that will start this supervisor again. */
  | { type: "shutdown" }
  /** A supervisor that has exited is not coming back, and so neither are its children. */
  | { type: "finish" }
  | { type: "configure"; flags: Flags; specs: readonly ChildSpec[] }
  | { type: "add"; spec: ChildSpec }
  /** Forgets a child, without stopping it. */
  | { type: "remove"; id: string }
  | { type: "child-up"; id: string }
  | { type: "child-down"; id: string; reason: ExitReason }
  /** Time has passed. */
  | { type: "tick" };

export type Command =
  /** The host answers `start` with `child-up` or `child-down`, and `stop` with `child-down`. `finish`: it stays down. */
  | { do: "start"; id: string; isRestart: boolean }
  | { do: "stop"; id: string; shutdownMs?: number }
  | { do: "finish"; id: string }
  /** To the parent: every child has had its first start. */
  | { do: "report-up" }
  /** To the parent: every child is down. */
  | { do: "exit"; gaveUp: boolean };

/** All that the machine knows of the world. `random` is in [0, 1). */
export interface Moment {
  nowMs: number;
  random: number;
}

export interface Context {
  flags: Flags;
  children: Child[];
  /** When it restarted a child or a group, within the last period. */
  recentMs: number[];
  /** The child whose exit made it give up. */
  culprit?: string;
}

const change = (children: Child[], id: string, changes: Partial<Child>): Child[] =>
  children.map((child) => (child.id === id ? { ...child, ...changes } : child));

const find = ({ children }: Context, id: string) => children.find((child) => child.id === id);

const base = setup({
  types: {} as { context: Context; input: Context; events: SupervisorEvent & Moment },
  actions: { command: (_, _command: Command) => {} },
  guards: {
    isDueRestart: ({ context, event }) => {
      assertEvent(event, "child-down");
      const child = find(context, event.id);
      return child !== undefined && isDueRestart(child, event.reason);
    },
    canStop: ({ context }) => nextToStop(context.children) !== undefined,
    canStart: ({ context, event }) => {
      const child = nextToStart(context.children, context.flags.strategy);
      return child !== undefined && (child.dueAtMs ?? 0) <= event.nowMs;
    },
    haveAllStarted: ({ context }) =>
      context.children.every(
        ({ status, dueAtMs }) => status !== "starting" && (status !== "held" || dueAtMs !== undefined),
      ),
    areAllDown: ({ context }) => !context.children.some(isRunning),
    hasCulprit: ({ context }) => context.culprit !== undefined,
  },
});

const command = (params: Command) => ({ type: "command", params }) as const;

const holdAll = base.assign(({ context }) => ({
  recentMs: [],
  culprit: undefined,
  children: context.children.map(
    ({ dueAtMs: _, streak: __, ...child }): Child => (isRunning(child) ? child : { ...child, status: "held" }),
  ),
}));

const holdUnfinished = base.assign(({ context }) => ({
  culprit: undefined,
  children: context.children.map(
    (child): Child => (child.status === "down" ? child : { ...child, status: "held", startedAtMs: undefined }),
  ),
}));

const doomAll = base.assign({ children: ({ context }) => context.children.map(doom) });

const startNext = base.enqueueActions(({ context, event, enqueue }) => {
  const { id, startedAtMs } = nextToStart(context.children, context.flags.strategy) as Child;
  enqueue.assign({
    children: change(context.children, id, { status: "starting", dueAtMs: undefined, startedAtMs: event.nowMs }),
  });
  enqueue(command({ do: "start", id, isRestart: startedAtMs !== undefined }));
});

const stopNext = base.enqueueActions(({ context, enqueue }) => {
  const { id, shutdownMs } = nextToStop(context.children) as Child;
  enqueue.assign({ children: change(context.children, id, { status: "stopping" }) });
  enqueue(command({ do: "stop", id, shutdownMs }));
});

/** Marks the dead child's group for a restart or, if the intensity does not allow one, blames the child. */
const restartOrBlame = base.assign(({ context: { flags, children, recentMs }, event }) => {
  assertEvent(event, "child-down");
  const verdict = chargeRestart(flags, recentMs, event.nowMs);
  if (verdict.kind === "escalate")
    return { culprit: event.id, children: change(children, event.id, { status: "held" }) };
  const dead = children.findIndex(({ id }) => id === event.id);
  const { startedAtMs = 0, streak = 0 } = children[dead] as Child;
  const attempt = event.nowMs - startedAtMs > flags.periodMs ? 1 : streak + 1;
  const dueAtMs = event.nowMs + backoffMs(flags, attempt, event.random);
  const marked = restartGroup(children, flags.strategy, dead, dueAtMs);
  return { recentMs: verdict.recentMs, children: change(marked, event.id, { streak: attempt }) };
});

/** Notes an exit that causes no restart. */
const noteExit = base.enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "child-down");
  const child = find(context, event.id);
  if (child && isComingBack(child, event.reason)) {
    enqueue.assign({ children: change(context.children, event.id, { status: "held" }) });
    return;
  }
  // A temporary child's spec is dropped. One that is listed is needed again if the supervisor itself is restarted.
  const isForgotten = child?.added && child.lifetime === "temporary";
  const others = context.children.filter((other) => other !== child);
  enqueue.assign({ children: isForgotten ? others : change(context.children, event.id, { status: "down" }) });
  enqueue(command({ do: "finish", id: event.id }));
});

/** Also hears of a child that a person revived. One that is on its way out stays so. */
const noteUp = base.assign(({ context, event }) => {
  assertEvent(event, "child-up");
  const child = find(context, event.id);
  if (!child || (isRunning(child) && child.status !== "starting")) return {};
  return {
    children: change(context.children, event.id, { status: "up", dueAtMs: undefined, startedAtMs: event.nowMs }),
  };
});

const finishHeld = base.enqueueActions(({ context, enqueue }) => {
  const held = new Set(context.children.filter(({ status }) => status === "held"));
  enqueue.assign({
    children: context.children.map((child): Child => (held.has(child) ? { ...child, status: "down" } : child)),
  });
  for (const { id } of [...held].reverse()) enqueue(command({ do: "finish", id }));
});

export const supervisorMachine = base.createMachine({
  id: "supervisor",
  context: ({ input }) => input,
  initial: "exited",
  on: {
    recover: { target: ".supervising", actions: holdUnfinished },
    "child-up": { actions: noteUp },
    "child-down": { actions: noteExit },
    configure: {
      actions: base.assign(({ context, event }) => {
        assertEvent(event, "configure");
        return { flags: event.flags, children: applySpecs(context.children, event.specs) };
      }),
    },
    add: {
      actions: base.assign(({ context, event }) => {
        assertEvent(event, "add");
        return {
          children: [...context.children, { ...event.spec, status: "held", dueAtMs: event.nowMs, added: true }],
        };
      }),
    },
    remove: {
      actions: base.assign(({ context, event }) => {
        assertEvent(event, "remove");
        return { children: context.children.filter(({ id }) => id !== event.id) };
      }),
    },
    tick: { actions: base.assign({}) },
  },
  states: {
    exited: {
      on: {
        start: { target: "supervising", actions: holdAll },
        finish: { actions: finishHeld },
      },
    },
    supervising: {
      initial: "booting",
      on: {
        shutdown: "shuttingDown",
        "child-down": { guard: "isDueRestart", actions: restartOrBlame },
      },
      always: [
        { guard: "hasCulprit", target: "shuttingDown" },
        { guard: "canStop", actions: stopNext },
        { guard: "canStart", actions: startNext },
      ],
      states: {
        booting: {
          always: {
            guard: and(["haveAllStarted", not("hasCulprit")]),
            target: "running",
            actions: command({ do: "report-up" }),
          },
        },
        running: {},
      },
    },
    shuttingDown: {
      entry: doomAll,
      on: {
        "child-up": { actions: [noteUp, doomAll] },
      },
      always: [
        { guard: "canStop", actions: stopNext },
        {
          guard: "areAllDown",
          target: "exited",
          actions: {
            type: "command",
            params: ({ context }) => ({ do: "exit", gaveUp: context.culprit !== undefined }),
          },
        },
      ],
    },
  },
});
