// Watches what reaches the disk and the outside world, and holds it against the delivery promises. It keeps its own
// books and asks the runtime nothing.
import { isDeepStrictEqual } from "node:util";
import { isUp } from "../../src/actor/status.ts";
import { applyRewinds } from "../../src/protocol/journal.ts";
import { decodeChunk } from "../../src/store/chunks.ts";

const isPost = (call) => /^(send|ask)_/.test(call.fn) && call.args.payload?.id !== undefined;

export class Auditor {
  /** The first broken promise. */
  failure;
  /** The root of the run whose journal was damaged on purpose. */
  damaged;
  /** How often each thing of interest happened, to show that the simulation reaches it. */
  tally = {};
  /** By idempotency key. */
  #calls = new Map();
  /** By the id in a message's payload. */
  #letters = new Map();
  #actors = new Map();
  /** The rank of the last letter taken, by sender and mailbox. */
  #lanes = new Map();
  #ranks = 0;

  constructor(say) {
    this.say = say;
  }

  fail(text) {
    this.failure ??= text;
  }

  count(what) {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }

  logged(text, { runId } = {}) {
    if (!text.startsWith("Cannot write to the store") && !runId?.startsWith(this.damaged)) this.fail(`logged: ${text}`);
  }

  /** Notes that a message is being sent once more: by a client, by a call, or by a redrive. */
  posted(id, sender) {
    const letter = this.#letters.get(id) ?? { sender, rank: ++this.#ranks, posts: 0, takes: new Set(), stored: false };
    this.#letters.set(id, letter);
    letter.posts++;
  }

  acknowledged(id) {
    if (!this.#letters.get(id).stored) this.fail(`message ${id} was acknowledged before it was on disk`);
  }

  /** An outside effect goes out. */
  performed(process, key, args, tokens) {
    this.say("perform", key, args);
    const call = this.#calls.get(key);
    if (!call) return this.fail(`the effect ${key} went out before its call was on disk`);
    if (!isDeepStrictEqual(call.entry.args, args)) this.fail(`the key ${key} was used for two different calls`);
    if (call.isSettled) this.fail(`the recorded call ${key} was performed again`);
    const circumstances = [process.peers.socket, process.failures, call.actor.interruptions].join();
    if (call.circumstances) {
      this.count("effect repeated under its key");
      if (args.name === "once") this.fail(`the atMostOnce call ${key} went out twice`);
      if (call.circumstances === circumstances) this.fail(`the call ${key} was repeated though nothing cut it off`);
    }
    call.circumstances = circumstances;
    for (const id of call.actor.record.budgets ?? []) {
      const holder = this.#actors.get(id);
      holder.tokens += tokens;
      if (holder.tokens > holder.record.budget.limitTokens) this.fail(`${id} has overshot its budget`);
    }
  }

  committed({ name, store }, writes, tx) {
    const put = (table) => writes.filter((write) => write.table === table && write.value !== undefined);
    this.say("commit on", name);
    for (const { key, value } of put("actors")) this.#recorded(key[0], JSON.parse(value));
    // The end of a journal that the same commit begins afresh is never written.
    const superseded = [...tx.changes].flatMap(([id, { appends }]) =>
      appends.slice(0, -1).map(({ entries }) => [id, entries]),
    );
    const written = put("journal").map(({ key, value }) => [key[0], decodeChunk(value, store.tables.blobs)]);
    const chunks = [...JSON.parse(JSON.stringify(superseded)), ...written];
    for (const [id, entries] of chunks) {
      for (const call of entries.filter((entry) => entry.is === "call" && isPost(entry))) {
        this.posted(call.args.payload.id, id);
      }
    }
    // A message that is taken in the commit that posts it is stored in the journal alone.
    const taken = chunks.flatMap(([, entries]) => entries.filter((entry) => entry.mail).map((entry) => entry.value));
    for (const { payload } of [...put("mail").map(({ value }) => JSON.parse(value)), ...taken]) {
      const letter = this.#letters.get(payload?.id);
      if (letter) letter.stored = true;
    }
    const commit = { taken: new Set(), abandoned: [] };
    for (const [id, entries] of chunks) for (const entry of entries) this.#journaled(id, entry, commit);

    const ids = (table) => put(table).map(({ value }) => JSON.parse(value).payload?.id);
    const kept = new Set([...ids("deadLetters"), ...ids("mail"), ...commit.taken]);
    for (const id of commit.abandoned) {
      if (!kept.has(id)) this.fail(`a rewind lost the message ${id}`);
      else if (ids("mail").includes(id)) this.posted(id);
    }
    for (const { table, key, value, before } of writes) {
      const id = table === "mail" && value === undefined && JSON.parse(before ?? "{}").payload?.id;
      if (id && !kept.has(id) && store.tables.actors.has([key[0]])) this.fail(`the message ${id} vanished unread`);
    }
  }

  #recorded(id, record) {
    const { status, busy, driver, epoch, dueAt, orders, mailCount, questions } = record;
    this.say("  ", id, { status, busy, driver, epoch, dueAt, orders, mailCount, asks: questions.length });
    const actor = this.#actors.get(id) ?? { interruptions: 0, tokens: 0, entries: [], keys: new Map(), record };
    if (!isUp(record) || driver !== actor.record.driver) actor.interruptions++;
    if (record.questions.length > actor.record.questions.length) this.count(`${questions.at(-1).kind} question`);
    this.#actors.set(id, Object.assign(actor, { record }));
  }

  #journaled(id, entry, commit) {
    this.say("    ", id, entry);
    const actor = this.#actors.get(id);
    if (entry.is === "begin") {
      if (entry.generation <= actor.generation) this.fail(`${id} reuses the generation ${entry.generation}`);
      Object.assign(actor, { generation: entry.generation, entries: [], keys: new Map() });
    }
    actor.entries.push(entry);
    if (entry.is === "rewind") {
      actor.generation++;
      actor.interruptions += actor.record.supervisor ? 1 : 0;
      for (const cut of applyRewinds(actor.entries).abandoned.at(-1)) {
        if (cut.mail && cut.value.payload?.id) commit.abandoned.push(cut.value.payload.id);
      }
    } else if (entry.is === "call") {
      const key = `${id}-${actor.generation}-${entry.seq}`;
      if (this.#calls.has(key)) this.fail(`the call ${key} was recorded twice`);
      this.#calls.set(key, { entry, actor });
      actor.keys.set(entry.seq, key);
    } else if (entry.is === "settle") this.#settled(id, this.#calls.get(actor.keys.get(entry.seq)), entry, commit);
    else if (entry.is === "note") {
      this.count(entry.text.split(/:| after/)[0]);
      if (entry.text.startsWith("restarted")) actor.interruptions++;
    } else if (entry.is === "end") {
      if (entry.next) this.count("continueAsNew");
      if (entry.diverged || /nothing can settle/.test(entry.error)) this.fail(`${id}: ${entry.error}`);
    }
  }

  #settled(id, call, { value, error, mail }, commit) {
    const { fn, args } = call.entry;
    if (error?.startsWith("outcome unknown")) this.count("outcome unknown");
    if (error?.startsWith("mailbox full")) this.count("mailbox full");
    if (isPost(call.entry) && value?.delivered) this.acknowledged(args.payload.id);
    if (fn.startsWith("ask_") && !error && value !== args.payload.id) this.fail(`${id} got the reply to another ask`);
    if (fn === "branch" && value?.some(({ status }) => status === "running")) this.fail(`${id} did not await a branch`);
    const letterId = mail && value.payload?.id;
    if (letterId) commit.taken.add(letterId);
    // A rewind writes again the results that outlive it.
    if (letterId && !call.isSettled) {
      const letter = this.#letters.get(letterId);
      letter.takes.add(call);
      if (letter.takes.size > letter.posts) this.fail(`the message ${letterId} was consumed twice`);
      const lane = [letter.sender, id, value.name].join();
      if (letter.posts === 1 && this.#lanes.get(lane) > letter.rank) this.fail(`the message ${letterId} was overtaken`);
      if (letter.posts === 1) this.#lanes.set(lane, letter.rank);
      this.count("message taken");
    }
    call.isSettled = true;
  }
}
