// The child actors that a run's journals tell of, and the mail between them. A new run that starts from these
// journals is given both, since replay itself spawns and sends nothing.
import { DOWN, isSettled, type Message, type Settled, SPAWNING_CALLS } from "../protocol/actor.ts";
import type { Begin, Call, Entry, Settle } from "../protocol/journal.ts";
import { isObject, type Json, type JsonObject } from "../protocol/json.ts";

/** Journals with no rewinds, by pid. The root's is `run`. */
export type Journals = Map<string, Entry[]>;

export interface Spawn {
  spawner: string;
  call: Call;
  /** The actors that it made, the top of a tree first. */
  members: { pid: string; name?: Json; source?: Json; input?: Json }[];
}

export interface Family {
  journals: Journals;
  /** By pid, so each comes after its spawner's. */
  spawns: Spawn[];
  /** How each actor ended, if its spawner has seen it do so. */
  endings: Map<string, JsonObject & { status: Settled }>;
  /** Oldest first. */
  unread: { to: string; message: Message }[];
  /** Whether `pid` has taken the news that `other` is down. */
  hasHeard(pid: string, other: string): boolean;
}

/** A call that went well. `index` is that of its `Settle`. */
export interface Exchange {
  call: Call;
  args: JsonObject;
  value: JsonObject;
  at: number;
  index: number;
}

const READS_MAILBOX = new Set(["signal", "signal_any", "receive", "poll_signal"]);

const fieldsOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});

export const pidNumber = (pid: Json | undefined): number => Number(/^actor-(\d{1,6})$/.exec(String(pid))?.[1] ?? 0);

export function exchangesOf(journal: readonly Entry[]): Exchange[] {
  const calls = new Map(journal.flatMap((entry) => (entry.is === "call" ? [[entry.seq, entry] as const] : [])));
  return journal.flatMap((entry, index) => {
    const call = entry.is === "settle" && entry.error === undefined && calls.get(entry.seq);
    if (!call) return [];
    return { call, args: fieldsOf(call.args), value: fieldsOf((entry as Settle).value), at: entry.at, index };
  });
}

/** A tree's actors are numbered parents first. */
function membersOf(spec: Json | undefined): Omit<Spawn["members"][number], "pid">[] {
  const { name, source, input, children } = fieldsOf(spec);
  return [{ name, source, input }, ...(Array.isArray(children) ? children.flatMap(membersOf) : [])];
}

export function spawnsOf(journals: Journals): Spawn[] {
  const spawns = [...journals].flatMap(([spawner, journal]) =>
    exchangesOf(journal).flatMap(({ call, args, value }) => {
      const first = pidNumber(value.pid);
      if (!SPAWNING_CALLS.includes(call.fn) || !first) return [];
      const spec =
        call.fn === "spawn_actor" ? { ...args, name: fieldsOf(args.options).name ?? null, children: [] } : args.spec;
      const members = membersOf(spec).map((member, k) => ({ ...member, pid: `actor-${first + k}` }));
      return { spawner, call, members };
    }),
  );
  return spawns.sort((a, b) => pidNumber(a.members[0]?.pid) - pidNumber(b.members[0]?.pid));
}

export function endingsOf(journals: Journals): Family["endings"] {
  const endings: Family["endings"] = new Map();
  for (const { call, value } of [...journals.values()].flatMap(exchangesOf)) {
    const isDown = READS_MAILBOX.has(call.fn) && value.name === DOWN;
    if (!isDown && call.fn !== "join_actor" && call.fn !== "stop_actor") continue;
    const outcome = isDown ? fieldsOf(value.payload) : value;
    const [pid, status] = [String(outcome.pid), outcome.status as Settled];
    // A down message does not carry the output, which replaying the actor gives again.
    if (isSettled(status) && !(isDown && status === "completed")) endings.set(pid, { ...outcome, status });
  }
  return endings;
}

/** It has continued as new or restarted clean, and what it did before is gone. */
export function startedAfresh([begin]: readonly Entry[]): boolean {
  return begin?.is === "begin" && (begin.generation > 0 || begin.original !== undefined);
}

/** The messages of one name from one actor to another, which are taken in the order sent. */
interface Channel {
  from: string;
  to: string;
  sends: Exchange[];
  takes: Exchange[];
}

const channelKey = (from: Json | undefined, to: string, name: Json | undefined) => JSON.stringify([from, to, name]);

function channelsOf(journals: Journals): Map<string, Channel> {
  const members = spawnsOf(journals).flatMap(({ members, ...spawn }) => members.map((one) => ({ ...one, ...spawn })));
  const spawners = new Map(members.map(({ pid, spawner }) => [pid, spawner]));
  const holders = Map.groupBy(members, ({ name }) => name);
  const channels = new Map<string, Channel>();
  const channel = (from: string, to: string, name: Json | undefined): Channel => {
    const found = channels.get(channelKey(from, to, name)) ?? { from, to, sends: [], takes: [] };
    channels.set(channelKey(from, to, name), found);
    return found;
  };
  for (const [pid, journal] of journals) {
    for (const exchange of exchangesOf(journal)) {
      const { call, args, value, at } = exchange;
      if (call.fn === "ask_actor" || (call.fn === "send_actor" && value.delivered)) {
        const named = holders.get(args.to)?.findLast((holder) => holder.call.at <= at)?.pid;
        const to = String(args.to === "parent" ? spawners.get(pid) : (named ?? args.to));
        const receiver = journals.get(to) ?? [];
        const isForFormerLife = startedAfresh(receiver) && at < (receiver[0] as Begin).at;
        if (!isForFormerLife) channel(pid, to, args.name).sends.push(exchange);
      } else if (READS_MAILBOX.has(call.fn) && fieldsOf(value.from).kind === "agent") {
        channel(String(fieldsOf(value.from).id), pid, value.name).takes.push(exchange);
      }
    }
  }
  return channels;
}

/** Cuts each child's journal before a message that, as far as the journals go, has not been sent yet. */
function cutBeforeUnsent(journals: Journals, channels: Iterable<Channel>): boolean {
  let changed = false;
  for (const { from, to, sends, takes } of channels) {
    const [sender, receiver = [], early] = [journals.get(from), journals.get(to), takes[sends.length]];
    if (!early || !sender || to === "run" || early.value.name === DOWN) continue;
    if (startedAfresh(sender) || startedAfresh(receiver)) continue;
    journals.set(to, receiver.slice(0, early.index));
    changed = true;
  }
  return changed;
}

export function familyOf(given: Journals): Family {
  const journals = new Map(given);
  let channels = channelsOf(journals);
  while (cutBeforeUnsent(journals, channels.values())) channels = channelsOf(journals);
  const unread = [...channels.values()]
    .flatMap(({ from, to, sends, takes }) => sends.slice(takes.length).map((send) => ({ from, to, ...send })))
    .filter(({ call }) => call.fn === "send_actor")
    .sort((a, b) => a.at - b.at || a.index - b.index)
    .map(({ from, to, args }) => ({
      to,
      message: { name: String(args.name), payload: args.payload ?? null, from: { kind: "agent", id: from } },
    }));
  return {
    journals,
    spawns: spawnsOf(journals),
    endings: endingsOf(journals),
    unread,
    hasHeard: (pid, other) => !!channels.get(channelKey(other, pid, DOWN))?.takes.length,
  };
}
