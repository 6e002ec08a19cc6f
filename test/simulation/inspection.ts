// What must hold of a store once the faults have stopped and all has come to rest.
import assert from "node:assert/strict";
import { mailboxOf } from "../../src/actor/post.ts";
import { isUp } from "../../src/actor/status.ts";
import { isSettled } from "../../src/protocol/actor.ts";
import { guestSpecOf } from "../../src/protocol/guest-spec.ts";
import { dryReplay } from "../../src/replay/dry-replay.ts";
import { programsOf } from "../../src/store/indexes.ts";
import { sharesOf } from "../../src/store/totals.ts";
import { kernelSandbox } from "./kernel.ts";
import { GUEST_ENVIRONMENT } from "./machine.ts";

const parsedRows = new WeakMap();

/** But for a damaged one. */
export const actorsOf = (store) =>
  store.tables.actors.scan([]).flatMap((row) => {
    if (!parsedRows.has(row)) parsedRows.set(row, store.readable(row.key));
    return parsedRows.get(row);
  });

/** Why an actor is not at rest, if it is not. Only a server may go on waiting, and only for mail that has not come. */
export function unrestOf(store, actor) {
  const { status, busy, dueAt, waits, questions, orders, budget } = actor;
  if (Object.keys(budget?.held ?? {}).length > 0) return "holds part of its budget";
  if (isSettled(status)) return undefined;
  const parent = actor.parent && store.require(actor.parent);
  if (parent && isSettled(parent.status) && actor.kind === "actor") return "has outlived its parent";
  if (!isUp(actor) || busy || dueAt !== undefined || orders || questions.length > 0) return `is still ${status}`;
  if (actor.kind === "supervisor") return undefined;
  if (!waits.some(({ names }) => names?.includes("job"))) return `waits for ever in ${waits.map(({ fn }) => fn)}`;
  if (waits.length > 1) return `has left open ${waits.map(({ fn }) => fn)}`;
  return store.firstMail(mailboxOf(store, actor).id, "job") && "sleeps on its mail";
}

/** Works out every index and counter from the records, and compares. */
export function checkIndexes(store) {
  const { tables } = store;
  const expected = { agenda: [], roots: [], children: [], journal: [] };
  const counts = {};
  const count = (name, by = 1) => {
    if (by !== 0) counts[name] = (counts[name] ?? 0) + by;
  };
  const actors = actorsOf(store);
  for (const actor of actors) {
    const { id, kind, status, parent, driver } = actor;
    if (actor.busy) expected.agenda.push([driver, -1, id]);
    if (actor.dueAt !== undefined) expected.agenda.push([driver, actor.dueAt, id]);
    if (parent) expected.children.push([parent, isSettled(status) ? "settled" : "live", actor.ordinal]);
    if (status === "paused" || !parent) {
      expected.roots.push([kind, isSettled(status) || status === "paused" ? status : "active", id]);
    }
    for (let chunk = 0; chunk < actor.chunks; chunk++) expected.journal.push([id, chunk]);
    count(`status,${kind},${status}`);
    for (const [key, share] of sharesOf(actor, actor)) count(String(key), share);
    count("total,mail", actor.mailCount);
    for (const address of [...programsOf(actor), actor.settings]) count(`uses,${address}`);
    const live = actors.filter((other) => other.kind !== "branch" && other.parent && !isSettled(other.status));
    assert.equal(actor.liveChildren ?? 0, live.filter((other) => other.parent === id).length, `liveChildren of ${id}`);
    assert.equal(actor.spawned?.live ?? 0, live.filter((other) => other.root === id).length, `live count of ${id}`);
    assert.equal(actor.mailCount, tables.mail.scan([id]).length, `mailCount of ${id}`);
  }
  count("total,deadLetters", tables.deadLetters.scan([]).length);
  for (const [table, keys] of Object.entries(expected)) {
    const stored = tables[table].scan([]).map(({ key }) => String(key));
    assert.deepEqual(stored.sort(), keys.map(String).sort(), `the table ${table} does not match the records`);
  }
  const counters = tables.counters.scan([]).filter(({ value }) => value !== "0");
  assert.deepEqual(Object.fromEntries(counters.map(({ key, value }) => [key, Number(value)])), counts);
  for (const { value: id } of tables.names.scan([])) assert.ok(store.actor(id), `a name leads to ${id}, which is gone`);
  for (const { key } of tables.blobs.scan([])) {
    const isUsed =
      key.length === 1 ? tables.blobs.scan(["for", key[0]]).length > 0 : store.actor(key[key[0] === "of" ? 1 : 2]);
    assert.ok(isUsed, `the blob ${key} has no user`);
  }
}

/** Replays a journal on a fresh guest, which must do all that the live one did and no more. */
export async function checkReplay(store, actor, random) {
  const { objects } = store;
  const spec = guestSpecOf(actor, objects.program(actor.program), objects.settings(actor.settings), GUEST_ENVIRONMENT);
  const entries = store.journal(actor);
  assert.equal(entries.length, actor.entries, `entries of ${actor.id}`);
  // One that was stopped may have events that it never saw.
  if (actor.kind === "supervisor" || !(isUp(actor) || actor.status === "completed")) return;
  const sandbox = kernelSandbox(random, (action) => action());
  const { difference } = await dryReplay({ sandbox, spec, objects: objects.text, entries, exact: true });
  assert.equal(difference?.message, undefined, `${actor.id} replays otherwise: ${difference?.message}`);
}
