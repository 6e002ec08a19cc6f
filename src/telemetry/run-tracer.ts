// Turns commits into spans. A replay commits no call, so it makes none.
import { randomBytes } from "node:crypto";
import { join, parse } from "node:path";
import type { RunEvent } from "../actor/events.ts";
import { hashOf } from "../hash.ts";
import { type ActorRecord, isSettled, pidOf, runSeq } from "../protocol/actor.ts";
import type { Call, Entry, Result } from "../protocol/journal.ts";
import { branchIdOf } from "../protocol/outcome.ts";
import { Recorder } from "../records/recorder.ts";
import { runsDir } from "../rundir/layout.ts";
import type { EndedSpan, SpanIds } from "./otlp.ts";
import { callAttributes, fieldsOf, textOf } from "./span-attributes.ts";
import type { TracingOptions } from "./tracing.ts";

const CLIENT_CALLS = new Set(["prompt", "http", "tool", "call_agent", "memory"]);
/** Past this many, the least recently active run or actor is let go. */
const MOST_TRACKED = 16_384;

/** A root span that is open: a run's time in this process, or one spell of work of a detached agent. */
interface Spell extends SpanIds {
  root: ActorRecord;
  startMs: number;
  inputTokens: number;
  outputTokens: number;
  functions: Set<string>;
  isLive: boolean;
}

/** What the spans of one actor need from its journal. */
interface Track {
  /** Tells its calls from those of an earlier life with the same `seq`. */
  life: number;
  open: Map<number, Call>;
  /** The span of the call that spawned it. */
  spawnSpanId: string | undefined;
}

export class RunTracer {
  readonly #options: TracingOptions;
  readonly #emit: (span: EndedSpan) => void;
  readonly #spells = new Map<string, Spell>();
  readonly #tracks = new Map<string, Track>();

  constructor(options: TracingOptions, emit: (span: EndedSpan) => void) {
    this.#options = options;
    this.#emit = emit;
  }

  committed({ actor, position, entries }: Extract<RunEvent, { type: "commit" }>): void {
    if (entries.length > 0 && actor.kind !== "supervisor") {
      const spell = this.#spellOf(actor, position === 0 && actor.generation === 0);
      const track = this.#trackOf(actor, position);
      for (const entry of entries) this.#take(spell, track, actor, entry);
    }
    if (isSettled(actor.status)) this.#tracks.delete(actor.id);
    const spell = this.#spells.get(actor.id);
    if (!spell) return;
    spell.root = actor;
    const sleeps = actor.kind === "agent" && actor.status !== "running" && !actor.liveChildren;
    if (isSettled(actor.status) || sleeps) this.#end(spell);
  }

  endAll(): void {
    for (const spell of this.#spells.values()) this.#end(spell);
  }

  /** A run's directory is beside its agent file, which may be below the store. */
  #homeOf({ program }: ActorRecord): string {
    const { dir, store } = this.#options;
    const { root } = store.objects.program(program);
    return root.startsWith(join(dir, "/")) ? root : dir;
  }

  #take(spell: Spell, track: Track, actor: ActorRecord, entry: Entry): void {
    // What is older than its run was copied from another, to be replayed.
    const isLive = entry.at >= actor.createdAt;
    if (entry.is === "begin") {
      track.life = entry.generation;
      track.open.clear();
      spell.isLive ||= isLive;
    } else if (entry.is === "call") {
      if (!entry.outcome) track.open.set(entry.seq, entry);
      else if (isLive) this.#emitCall(spell, track, actor, entry, entry.outcome, entry.at);
    } else if (entry.is === "settle" || entry.is === "return") {
      const call = track.open.get(entry.seq);
      if (!call || (call.encloses && entry.is === "settle" && entry.error === undefined)) return;
      track.open.delete(entry.seq);
      if (isLive) this.#emitCall(spell, track, actor, call, entry, entry.at);
    }
  }

  #emitCall(spell: Spell, track: Track, actor: ActorRecord, call: Call, result: Result, endMs: number): void {
    const durationMs = Math.round(endMs - call.at);
    spell.isLive = true;
    spell.functions.add(call.fn);
    spell.inputTokens += result.usage?.inputTokens ?? 0;
    spell.outputTokens += result.usage?.outputTokens ?? 0;
    const enclosing = call.parent === undefined ? track.spawnSpanId : callSpanId(actor.id, track.life, call.parent);
    // A call that failed may be made again under its `seq`. Only one that encloses others must keep its id.
    const isRetriable = (result.error !== undefined || result.transient) && !call.encloses;
    this.#emit({
      name: call.fn === "tool" ? "tool.call" : `host.${call.fn}`,
      traceId: spell.traceId,
      spanId: isRetriable ? randomId(8) : callSpanId(actor.id, track.life, call.seq),
      parentSpanId: enclosing ?? spell.spanId,
      isClient: CLIENT_CALLS.has(call.fn),
      startMs: call.at,
      endMs,
      error: result.error,
      link: peerOf(call, result),
      attributes: {
        ...identity(spell.root),
        ...(actor.kind === "actor" && { "chidori.actor_pid": pidOf(actor), "chidori.actor_name": actor.name }),
        ...(actor.kind === "branch" && { "chidori.branch_id": branchIdOf(actor), "chidori.branch_label": actor.name }),
        "call.seq": runSeq(actor, call.seq),
        "call.function": call.fn,
        "call.duration_ms": durationMs,
        ...callAttributes(call, result, durationMs),
      },
    });
  }

  #end({ root, traceId, spanId, startMs, inputTokens, outputTokens, functions, isLive }: Spell): void {
    this.#spells.delete(root.id);
    if (!isLive) return;
    const first = firstSpanOf(root.id);
    this.#emit({
      name: `agent.run ${parse(root.source).name}`,
      traceId,
      spanId,
      startMs,
      endMs: Date.now(),
      error: root.status === "failed" || root.status === "restarting" ? root.error : undefined,
      link: spanId === first.spanId ? undefined : first,
      attributes: {
        ...identity(root),
        "chidori.agent_name": root.name,
        "chidori.status": root.status,
        "chidori.checkpoint_path": join(runsDir(this.#homeOf(root)), root.id),
        "gen_ai.usage.total_input_tokens": inputTokens,
        "gen_ai.usage.total_output_tokens": outputTokens,
        "gen_ai.usage.total_tokens": inputTokens + outputTokens,
        ...Object.fromEntries([...functions].map((fn) => [`chidori.capability.${fn}`, true])),
      },
    });
  }

  #spellOf(actor: ActorRecord, isBirth: boolean): Spell {
    const known = this.#spells.get(actor.root);
    if (known) return touch(this.#spells, actor.root, known);
    const root = actor.id === actor.root ? actor : this.#options.store.require(actor.root);
    const isFirst = isBirth && root === actor;
    const first = firstSpanOf(root.id);
    // An agent can work for ever, so each of its later spells is a trace of its own.
    const ids = isFirst ? first : { traceId: root.kind === "run" ? first.traceId : randomId(16), spanId: randomId(8) };
    const startMs = isFirst ? root.createdAt : actor.updatedAt;
    const spell = {
      ...ids,
      root,
      startMs,
      inputTokens: 0,
      outputTokens: 0,
      functions: new Set<string>(),
      isLive: false,
    };
    if (this.#spells.size >= MOST_TRACKED) this.#end(this.#spells.values().next().value as Spell);
    return touch(this.#spells, root.id, spell);
  }

  #trackOf(actor: ActorRecord, position: number): Track {
    const known = this.#tracks.get(actor.id);
    if (known) return touch(this.#tracks, actor.id, known);
    const { store } = this.#options;
    const lifeOf = (id: string) => this.#tracks.get(id)?.life ?? store.begin(store.require(id)).generation;
    const earlier = new Recorder();
    if (position > 0) earlier.take(store.journal(actor).slice(0, position));
    const spawner = this.#spawnerOf(actor);
    if (this.#tracks.size >= MOST_TRACKED) this.#tracks.delete(this.#tracks.keys().next().value as string);
    return touch(this.#tracks, actor.id, {
      life: position > 0 ? lifeOf(actor.id) : 0,
      open: new Map(earlier.pending().map((call) => [call.seq, call])),
      spawnSpanId: spawner && callSpanId(spawner.id, lifeOf(spawner.id), spawner.seq),
    });
  }

  /** The call that made an actor, or made the supervisor that it is under. */
  #spawnerOf({ parent: id, spawnSeq }: ActorRecord): { id: string; seq: number } | undefined {
    if (id === undefined) return undefined;
    const parent = this.#options.store.require(id);
    if (parent.kind === "supervisor") return this.#spawnerOf(parent);
    return spawnSeq === undefined ? undefined : { id, seq: spawnSeq };
  }
}

/** Makes `key` the most recently used. */
function touch<T>(map: Map<string, T>, key: string, value: T): T {
  map.delete(key);
  map.set(key, value);
  return value;
}

const randomId = (bytes: number): string => randomBytes(bytes).toString("hex");
const callSpanId = (actorId: string, life: number, seq: number) => hashOf(`${actorId} ${life} ${seq}`).slice(0, 16);

/** A run's id is its trace's, so any process can point at where it began. */
const firstSpanOf = (runId: string): SpanIds => ({
  traceId: runId.replaceAll("-", ""),
  spanId: hashOf(runId).slice(0, 16),
});

const identity = (root: ActorRecord) => ({
  "agent.name": parse(root.source).name,
  "agent.run_id": root.id,
  "chidori.run_id": root.id,
});

/** The other run that a call started, or took a message from. */
function peerOf({ fn }: Call, { value }: Result): SpanIds | undefined {
  const { runId, from } = fieldsOf(value);
  const peer = textOf(fn === "spawn_agent" ? runId : (fieldsOf(from).runId ?? fieldsOf(from).id));
  return peer && /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(peer) ? firstSpanOf(peer) : undefined;
}
